"""Estimates between sensors: a Gaussian process along the streets, or over a surface where there are none."""

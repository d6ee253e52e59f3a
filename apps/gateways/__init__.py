"""Sensors that speak other protocols than ours."""

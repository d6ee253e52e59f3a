"""Bands, frames and the grid of seconds."""

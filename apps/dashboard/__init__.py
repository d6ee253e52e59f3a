"""A sensor's own page."""

"""Keeping blocks small: compaction, and the thinning that a site may opt for."""

"""Summaries of any period and resolution, as a file that describes itself."""

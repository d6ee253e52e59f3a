"""Work in the background: what users start, and what recurs."""

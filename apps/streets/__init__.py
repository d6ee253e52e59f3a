"""A site's base map, and the estimates between its sensors."""

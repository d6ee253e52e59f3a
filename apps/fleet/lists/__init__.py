"""Lists of sensors, as CSV and GeoJSON."""

"""The map page, its live updates and its GeoJSON."""

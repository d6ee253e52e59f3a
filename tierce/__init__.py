"""A live map of how a town sounds."""

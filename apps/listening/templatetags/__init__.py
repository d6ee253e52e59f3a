"""The player, for any page."""

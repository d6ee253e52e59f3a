"""Sound made from band levels."""

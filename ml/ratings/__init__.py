"""A pleasantness model fitted to the answers of one town, and how far to trust it."""

"""The weeks before and after a change, at one sensor and its controls."""

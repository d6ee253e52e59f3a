"""The servers and processes that `tierce up` runs."""

"""A sensor's recurring sounds, the sources that staff name among them, and the search for a sound."""

"""Finding what recurs in a sensor's frames, with no labels."""

"""Whether a sensor works, and whether what it hears calls for an alert."""

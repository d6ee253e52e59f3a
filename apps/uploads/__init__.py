"""Files of frames, imported and undone."""

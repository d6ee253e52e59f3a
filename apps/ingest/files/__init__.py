"""Files of frames. Nothing here needs Django, so the file commands run with no server."""

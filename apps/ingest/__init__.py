"""Frames in: from HTTP and from files, into blocks."""

"""Synthesized scenes: made by a worker, cached, and served."""

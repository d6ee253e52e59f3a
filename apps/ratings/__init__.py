"""Visitors rate places and scenes. Their answers show beside the predictions, and can replace the model."""

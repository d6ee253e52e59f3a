"""The analysis of stored frames, and the summaries that it keeps."""

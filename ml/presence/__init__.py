"""The model that tells which sources are heard in each second."""

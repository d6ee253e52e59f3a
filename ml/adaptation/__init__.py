"""Specialising the presence model on a town's own frames, which nobody has labelled."""

"""Simulated street scenes, labelled by what a listener would hear."""

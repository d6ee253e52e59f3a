"""Scores of the shipped models beside their baselines. Nothing here runs on a server."""

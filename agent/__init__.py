"""The program that makes a sensor of a small computer. It imports nothing of the server, and installs without it."""

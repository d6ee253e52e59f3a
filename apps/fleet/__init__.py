"""The health of a network, and its list of sensors."""

"""An invented town whose sensors send through the real API."""

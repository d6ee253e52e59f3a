"""Sites, their sensors, where those stand, and who may see them."""

"""Rules, their episodes, and the messages that tell of them."""

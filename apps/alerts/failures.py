class DeliveryError(Exception):
    """A message did not arrive. The text is shown to the rule's staff, so it never holds a secret or an answer."""


class RefusedError(DeliveryError):
    """Trying again would change nothing."""

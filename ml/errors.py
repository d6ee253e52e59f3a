class InputError(ValueError):
    """Input that cannot be used. The message names the cause, and is fit to show to the sender."""

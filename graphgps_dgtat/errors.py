"""Failures that the user can mend."""


class InputError(ValueError):
    """Bad settings or data. The command line prints the message alone, without a traceback."""


def is_out_of_memory(error: Exception) -> bool:
    """Torch reports a failed allocation as a ``RuntimeError``, told apart only by its text."""
    signs = ("out of memory", "can't allocate memory")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)

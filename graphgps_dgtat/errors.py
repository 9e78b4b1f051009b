"""The one exception for failures that the user can mend."""


class InputError(ValueError):
    """Bad settings or data. The command line prints the message alone, without a traceback."""

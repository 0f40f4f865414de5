"""The one error that users see."""


class UserError(Exception):
    """Bad usage or unusable input. The message names the cause and the remedy."""

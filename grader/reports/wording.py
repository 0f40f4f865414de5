"""Words that are the same on every page and in a terminal."""

# The sign and the word for each status.
VERDICTS = {
    "passed": ("✓", "passed"),
    "unchecked": ("?", "form only"),
    "partial": ("◐", "partly right"),
    "wrong": ("✗", "wrong"),
    "error": ("✗", "error"),
    "timeout": ("✗", "too slow"),
    "forbidden": ("✗", "not allowed"),
    "missing": ("○", "missing"),
    "unmarked": ("…", "to be marked"),
    "not_found": ("…", "not found"),
    "marked": ("●", "marked"),
}


def without_name(message: str, exercise: str) -> str:
    """A message for where the exercise's name already stands before it."""
    name = f"`{exercise}` "
    return message.replace(name, "It " if message.startswith(name) else "it ", 1)

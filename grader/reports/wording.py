"""The sign and the word for each status, the same on a page and in a terminal."""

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

"""Times that a mail program or an LMS has spelt out for people to read."""

from datetime import datetime

_LANGUAGES = ["en", "de", "fr", "es", "it", "nl", "pt"]
_LONGEST = 100


def possible_times(text: str) -> set[datetime]:
    """The times that a text can mean: none, one, or two where day and month may be swapped."""
    if ":" not in text or len(text) > _LONGEST:
        return set()
    import dateparser

    found = (
        dateparser.parse(
            text,
            languages=_LANGUAGES,
            settings={"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["absolute-time"]},
        )
        for order in ("DMY", "MDY")
    )
    return {time for time in found if time}

"""Times that a mail program or an LMS has spelt out for people to read."""

import re
from contextlib import suppress
from datetime import datetime

_LANGUAGES = ["en", "de", "fr", "es", "it", "nl", "pt"]
_MORE_LANGUAGES = "ar bg ca cs da el eu fi gl he hr hu id ko lt nb pl ro ru sk sl sv tr uk ur".split()
_LONGEST = 100
_YEAR_FIRST = re.compile(r"(\d{4})年 ?(\d\d?)月 ?(\d\d?)日 ?\(?(?:星期.|.曜日)\)? (\d\d):(\d\d)")


def worksheet_time(text: str) -> datetime | None:
    """A time as Moodle writes it in the TA's language, or None unless it can only mean one."""
    if match := _YEAR_FIRST.fullmatch(text):
        with suppress(ValueError):
            return datetime.strptime(" ".join(match.groups()), "%Y %m %d %H %M")
    times = possible_times(text) or possible_times(text, _MORE_LANGUAGES)
    return times.pop() if len(times) == 1 else None


def possible_times(text: str, languages: list[str] = _LANGUAGES) -> set[datetime]:
    """The times that a text can mean: none, one, or two where day and month may be swapped."""
    if ":" not in text or len(text) > _LONGEST:
        return set()
    import dateparser

    found = (
        dateparser.parse(
            text,
            languages=languages,
            settings={"DATE_ORDER": order, "STRICT_PARSING": True, "PARSERS": ["absolute-time"]},
        )
        for order in ("DMY", "MDY")
    )
    return {time for time in found if time}

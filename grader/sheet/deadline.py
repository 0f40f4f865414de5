"""A sheet's deadline, and the penalty for being late."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct

Percent = Annotated[float, Meta(ge=0, le=100)]


class Deadline(Struct, frozen=True, forbid_unknown_fields=True):
    """The table `[deadline]` of `sheet.toml`. `due` is a TOML date, with or without a time, or one in quotes."""

    due: Any
    timezone: str = ""
    grace_minutes: Annotated[float, Meta(ge=0, le=1e6)] = 0
    penalty_percent: Percent = 0
    penalty_percent_per_day: Percent = 0

    def __post_init__(self) -> None:
        self.moment(str(self.due))

    @property
    def time(self) -> datetime:
        return self.moment(str(self.due))

    @property
    def zone(self) -> tzinfo:
        if not self.timezone:
            if offset := _parse(str(self.due)).tzinfo:
                return offset
            raise ValueError('the deadline has no time zone; add a line such as timezone = "Europe/Berlin"')
        try:
            return ZoneInfo(self.timezone)
        except (KeyError, OSError, ValueError):
            raise ValueError(f'{self.timezone!r} is not a time zone; write it like "Europe/Berlin"') from None

    def moment(self, text: str) -> datetime:
        """Parses a deadline or an extension. A date alone, or the time 23:59, means 23:59:59."""
        time = _parse(text)
        if ":" not in text or (time.hour, time.minute, time.second) == (23, 59, 0):
            time = time.replace(hour=23, minute=59, second=59)
        return self.local(time)

    def local(self, time: datetime) -> datetime:
        """The time in the deadline's zone. A time without a zone is taken to be in it already."""
        zone = self.zone
        return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)

    def days_late(self, time: datetime, extension: datetime | None) -> int:
        """Whole or part days since the deadline, or 0 within the grace period. An extension never shortens the time.

        A day ends at the deadline's time on the clock, so it has 23 or 25 hours when the clocks change.
        """
        sent = self.local(time).astimezone(UTC)
        due = max(self.local(one).astimezone(UTC) for one in (self.time, extension or self.time))
        if sent - due <= timedelta(minutes=self.grace_minutes):
            return 0
        days = max((sent - due).days - 1, 1)
        while sent > _latest(self.local(due) + timedelta(days=days)):
            days += 1
        return days

    def penalty(self, days_late: int) -> float:
        """The share of the earned points that is taken off."""
        return min((self.penalty_percent + self.penalty_percent_per_day * days_late) / 100, 1) if days_late else 0


def _latest(time: datetime) -> datetime:
    """When the clocks change, a time on the clock may stand for two moments."""
    return max(time.replace(fold=fold).astimezone(UTC) for fold in (0, 1))


def _parse(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(f"{text!r} is not a time with the year first; write it like 2027-01-15 23:59") from None

"""Stretches of the newsroom's time. Days follow its clock, so they may have 23 or 25 hours."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

HOUR, DAY = 3600, 86400
HOURLY_UP_TO = 3 * DAY + HOUR


def midnight(day: date, zone: ZoneInfo) -> int:
    return int(datetime.combine(day, time(), zone).timestamp())


def hour_start(moment: float, zone: ZoneInfo) -> int:
    clock = datetime.fromtimestamp(moment, zone)
    return int(moment) - clock.minute * 60 - clock.second


@dataclass(frozen=True)
class Period:
    start: int  # on a whole hour
    end: int
    zone: ZoneInfo
    days: int  # how far back the period before lies; 0 for 24 hours by any clock
    running: bool = False  # it ends now

    @classmethod
    def of_days(cls, first: date, last: date, zone: ZoneInfo, now: float) -> "Period":
        start, end = midnight(first, zone), midnight(last + timedelta(1), zone)
        running = start <= now < end
        return cls(start, int(now) + 1 if running else end, zone, (last - first).days + 1, running)

    @classmethod
    def last_24_hours(cls, zone: ZoneInfo, now: float) -> "Period":
        return cls(hour_start(now, zone) - 23 * HOUR, int(now) + 1, zone, 0, True)

    def before(self) -> "Period":
        """As many days earlier, up to the same time of day."""

        def earlier(moment: int) -> int:
            if not self.days:
                return moment - DAY
            return int(
                (datetime.fromtimestamp(moment, self.zone) - timedelta(self.days)).timestamp()
            )

        return Period(earlier(self.start), earlier(self.end), self.zone, self.days)

    @property
    def daily(self) -> bool:
        return self.end - self.start > HOURLY_UP_TO

    def steps(self, daily: bool | None = None) -> list[int]:
        """When each of its hours starts or, in a long period, each of its days."""
        if not (self.daily if daily is None else daily):
            return list(range(self.start, self.end, HOUR))
        first, last = (
            datetime.fromtimestamp(t, self.zone).date() for t in (self.start, self.end - 1)
        )
        return [midnight(first + timedelta(n), self.zone) for n in range((last - first).days + 1)]

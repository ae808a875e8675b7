"""What a column's heading says of time."""

import re

# Seconds in each.
_UNITS = {
    word: seconds
    for seconds, words in {
        1e-9: "ns nanos nanosecond nanoseconds",
        1e-6: "us μs usec micros microsecond microseconds",
        1e-3: "ms msec millis millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
    }.items()
    for word in words.split()
}
_TIME_WORDS = {"t", "ts", "time", "timestamp", "stamp", "date", "datetime", "elapsed", "uptime", "epoch", "clock"}
_TIME_WORDS |= {"zeit", "zeitstempel", "uhrzeit", "datum", "temps", "tiempo", "tijd", "tid", "unixtime", "changed"}
# Any other word may make it another quantity, as in `time left` or `burner on time`.
_QUALIFIERS = {"utc", "local", "unix", "posix", "sim", "log", "device", "system", "sample", "rel", "relative", "last"}
_QUALIFIERS |= {"in", "since", "start", "boot", "of", "hh", "mm", "ss"}


def names_time(heading: str) -> bool:
    """Whether a heading can only mean the time, as `t`, `elapsed_ms` and `Time (h)` do."""
    words = set(words_in(heading))
    return bool(words & _TIME_WORDS) and words <= _TIME_WORDS | _QUALIFIERS | set(_UNITS)


def names_unit(heading: str) -> bool:
    """Whether a heading is just a unit of time, as `minute` is. A single letter could be anything."""
    return len(heading) > 1 and heading.casefold() in _UNITS


def unit(heading: str) -> float | None:
    """The seconds in the last unit of time that a heading names."""
    return next((_UNITS[word] for word in reversed(words_in(heading)) if word in _UNITS), None)


def words_in(heading: str) -> list[str]:
    """In lower case, and with `timeMs` as two."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).casefold())

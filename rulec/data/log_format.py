"""What marks a line of a decision log, for its writer and its reader."""

from rulec.data.cells import Unreadable

# Each line begins with this key, whose value is the version of the format.
LOG_KEY, LOG_VERSION = "rulec_log", 1
LOG_START = f'{{"{LOG_KEY}":'.encode()
# The server refuses a row that lacks an input, so an absent key must not pass for a missing value.
ABSENT = Unreadable("(absent)")


def starts_as_log(line: bytes) -> bool:
    """It may be cut short anywhere."""
    return LOG_START.startswith(line[: len(LOG_START)].rstrip())

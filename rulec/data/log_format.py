"""What marks a line of a decision log, for its writer and its reader."""

# Each line begins with this key, whose value is the version of the format.
LOG_KEY, LOG_VERSION = "rulec_log", 1
LOG_START = f'{{"{LOG_KEY}":'.encode()


def starts_as_log(line: bytes) -> bool:
    """It may be cut short anywhere."""
    return LOG_START.startswith(line[: len(LOG_START)].rstrip())

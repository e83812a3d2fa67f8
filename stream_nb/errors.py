"""What can go wrong, by what the program does about it."""


class StreamNbError(Exception):
    """A fault that the user must mend. The message is one line: the cause, the place and the fix."""


class DamagedArchiveError(StreamNbError):
    """Stored data is cut short, fails its checksum or does not fit together."""


class OtherInputError(StreamNbError):
    """A source is not the one that a stored position was taken from."""


class InterruptionError(Exception):
    """A connection failed and the last commit's outcome is unknown. The run recovers as at start-up."""

"""Why a scanner is not measuring."""

from enum import StrEnum


class Trouble(StrEnum):
    ABSENT = "absent"
    BUSY = "busy"
    LOST = "lost"
    STALLED = "stalled"
    WRONG_SCANNER = "wrong_scanner"
    REFUSED = "refused"
    STOPPED = "stopped"
    OVERCURRENT = "overcurrent"


class ScannerError(OSError):
    """Trouble with a scanner or its link, which may pass."""

    def __init__(self, trouble: Trouble, message: str) -> None:
        super().__init__(message)
        self.trouble = trouble


class UnsuitableError(ValueError):
    """This scanner can never do what is asked of it."""

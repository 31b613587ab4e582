"""Errors whose message is meant for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class HldataError(Exception):
    """Unusable input or usage. The message names the cause and the fix."""


class LossError(HldataError):
    """A change would drop targets or move subjects between splits, and was not asked for outright."""


class BusyError(HldataError):
    """Another command is writing the folder, so the same request may succeed later."""


class UnusableImageError(HldataError):
    """One image can't be used. `reason` is its code in `files.parquet`."""

    def __init__(self, message: str, reason: str = "unreadable") -> None:
        super().__init__(message)
        self.reason = reason


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise HldataError(
            f"This needs {error.name}, which comes with the '{extra}' extra. "
            f'In your hldata checkout, run: pip install ".[{extra}]"'
        ) from error

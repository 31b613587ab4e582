"""The command line: parse, call the API, print."""

import io
import json
import sys
from typing import Any

from hldata.cli.commands import app
from hldata.errors import HldataError

_UNUSABLE, _INTERRUPTED = 2, 130


def _sentence(error: Any) -> str | None:
    """What to tell the user. None for a fault of ours, which keeps its traceback."""
    if isinstance(error, HldataError):
        return str(error)
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        advice = "Check the path, its permissions and the free space, then run the command again."
        return f"{where}{error.strerror or error.args[0]}. {advice}"
    if isinstance(error, MemoryError) or "Insufficient memory" in str(error):  # OpenCV's words for it.
        return "Out of memory. Run the command again with fewer --workers, or a smaller --size."
    return error.format_message() if _is_usage(error) else None


def _is_usage(error: Exception) -> bool:
    return hasattr(error, "format_message")


def _report(message: str) -> None:
    if "--json" in sys.argv[1:]:
        print(json.dumps({"error": message}, indent=2))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # File names need not fit the terminal's encoding.
    try:
        status = app(prog_name="hldata", standalone_mode=False) or 0
    except Exception as error:
        if (message := _sentence(error)) is None:
            raise
        _report(message)
        if _is_usage(error):
            error.show()  # type: ignore[attr-defined]
        else:
            print(f"Error: {message}", file=sys.stderr)
        status = _UNUSABLE
    if status == _INTERRUPTED:
        _report(message := "Interrupted. Nothing is lost: run the same command again to finish.")
        print(f"\n{message}", file=sys.stderr)
    sys.exit(status)

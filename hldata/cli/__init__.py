"""The command line: parse, call the API, print."""

import io
import sys

from hldata.cli.commands import app
from hldata.errors import HldataError

_UNUSABLE, _INTERRUPTED = 2, 130


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # File names need not fit the terminal's encoding.
    try:
        app(prog_name="hldata")
    except SystemExit as leaving:
        if leaving.code == _INTERRUPTED:
            print("\nInterrupted. Nothing is lost: run the same command again to finish.", file=sys.stderr)
        raise
    except HldataError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(_UNUSABLE)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        advice = "Check the path, its permissions and the free space, then run the command again."
        print(f"Error: {where}{error.strerror or error}. {advice}", file=sys.stderr)
        sys.exit(_UNUSABLE)
    except Exception as error:
        if not isinstance(error, MemoryError) and "Insufficient memory" not in str(error):  # OpenCV's words for it.
            raise
        print("Error: Out of memory. Run the command again with fewer --workers, or a smaller --size.", file=sys.stderr)
        sys.exit(_UNUSABLE)

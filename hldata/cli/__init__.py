"""The command line: parse, call the API, print."""

import io
import sys

from hldata.cli.commands import app
from hldata.errors import HldataError

_UNUSABLE = 2


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # File names need not fit the terminal's encoding.
    try:
        app(prog_name="hldata")
    except HldataError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(_UNUSABLE)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        advice = "Check the path, its permissions and the free space, then run the command again."
        print(f"Error: {where}{error.strerror or error}. {advice}", file=sys.stderr)
        sys.exit(_UNUSABLE)

"""The `stream-nb` command. Each subcommand imports what it needs, so that the light ones answer at once."""

import os
import sys

import typer

from stream_nb.cli.commands import app
from stream_nb.cli.tuning import tune_process
from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb.monitoring.text import printable


def main() -> None:
    tune_process()
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="stream-nb", standalone_mode=False))
    except typer.TyperException as error:
        print(f"stream-nb: {printable(error.format_message())} See --help.", file=sys.stderr)
        sys.exit(error.exit_code)
    except (StreamNbError, InterruptionError) as error:
        sys.exit(f"stream-nb: {printable(str(error))}")
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        sys.exit(f"stream-nb: {printable(place)}{error.strerror or error}")

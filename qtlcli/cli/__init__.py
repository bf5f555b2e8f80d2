"""The command line. Commands only parse; heavy imports wait until one runs, so that --help is instant."""

import atexit
import os
import sys
from contextlib import suppress

import click

from qtlcli import __version__
from qtlcli.cli import families, lines
from qtlcli.runtime.environment import start_no_thread_pools


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="qtlcli")
def cli() -> None:
    """Find the markers behind a trait, and predict new lines as intervals.

    \b
    Example:
      qtlcli simulate cross -o demo
      qtlcli evaluate -c demo/config.yaml -o results/demo
    """


@cli.group()
def simulate() -> None:
    """Make data with known loci, and a config that reads it.

    \b
    Example:
      qtlcli simulate cross -o demo
    """


for command in (*lines.COMMANDS, *families.COMMANDS):
    cli.add_command(command)
simulate.add_command(lines.cross)
simulate.add_command(families.families)


def main() -> None:
    """The `qtlcli` program."""
    start_no_thread_pools()
    succeeded = False
    # Registered first, so run last: once the libraries have tidied up, freeing their objects is only a wait.
    atexit.register(lambda: succeeded and os._exit(0))
    try:
        cli(prog_name="qtlcli")
    except SystemExit as stop:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, AttributeError):
                stream.flush()
        if stop.code and isinstance(stop.code, int):
            os._exit(stop.code)  # a normal exit would wait for threads that are inside a kernel
        succeeded = not stop.code
        raise

"""Commands of the family study."""

import click


@click.command()
def families() -> None:
    """Simulate families."""


COMMANDS: tuple[click.Command, ...] = ()

"""Options that commands share. Each option stands for one config key."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Any], Any]


def option(flags: str, key: str, metavar: str | None, text: str, **details: Any) -> Decorator:
    """A flag for the config `key`. It takes text, which the settings then check, so both routes agree."""
    return _option(*flags.split(), key.replace(".", "__"), metavar=metavar, help=f"{text} [{key}]", **details)


def _option(*names: str, **details: Any) -> Decorator:
    if "flag_value" in details or details.get("multiple"):
        return click.option(*names, default=None, **details)
    return click.option(*names, multiple=True, callback=_once, **details)


def _once(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> str | None:
    """Left alone, click would keep the last and drop the others in silence."""
    if len(set(values)) > 1:
        raise click.BadParameter(f"it is given twice, as {values[0]!r} and {values[-1]!r}. Give it once.")
    return values[0] if values else None


def combine(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


common = combine(
    _option("-c", "--config", metavar="FILE", help="YAML config. The command line beats it."),
    click.option("--set", "pairs", metavar="KEY=VALUE", multiple=True, help="Set any config key. Repeatable."),
    option("--seed", "seed", "N", "Seed of everything random. Default: 1."),
    option("-j --jobs", "jobs", "N", "Most threads to use. Default: the cores allowed to this process."),
    option("-q --quiet", "quiet", None, "Print nothing on success.", flag_value="true"),
)
genotypes = option("--genotypes", "data.genotypes", "FILE", "Table, R/qtl, R/qtl2, HapMap, VCF, PLINK or array report.")
phenotypes = option("--phenotypes", "data.phenotypes", "FILE", "CSV, TSV, xlsx or TASSEL table.", multiple=True)
genetic_map = option("--map", "data.map", "FILE", "Table of marker, chromosome and position.")
merlin_files = combine(
    option("--ped", "data.ped", "FILE", "LINKAGE/MERLIN pedigrees and genotypes, in place of --genotypes."),
    option("--dat", "data.dat", "FILE", "The MERLIN file that names the columns of --ped."),
)
aliases = option("--aliases", "data.aliases", "FILE", "Two columns: an id as a file has it, and the id to use.")
traits = option("--trait", "data.traits", "NAME", "Repeatable. Default: all numeric columns.", multiple=True)
no_report = option("--no-report", "report", None, "Write no figures or HTML.", flag_value="false")
scheduler = option("--scheduler", "scheduler", "ADDRESS", "Send the work to this Dask scheduler.")


def out_folder(default: str) -> Decorator:
    return option("-o --out", "out", "FOLDER", f"Where to write. Default: {default}.")

"""Commands for lines with genotypes and trial data."""

from typing import Any

import click

from qtlcli.cli import options as shared
from qtlcli.cli.invoke import invoke
from qtlcli.cli.options import combine, option

MODELS = "nd-bayes, gblup, svr, svor, lr, svm, nd-lr, nd-svm, nd-lr-selected, nd-svm-selected"
TOGETHER = "For all traits together: nd-joint, or nd-bayes-selected for one marker panel."

covariates_file = option("--covariates-file", "data.covariates_file", "FILE", "Further columns, joined by id.")
plots = combine(
    option(
        "--phenotypes", "data.phenotypes", "FILE", "One row a plot or a line. Repeat to stack seasons.", multiple=True
    ),
    shared.aliases,
    shared.traits,
    option("--environment", "data.environment", "COLUMN", "Repeatable. Default: found from the data.", multiple=True),
    option("--design", "data.design", "COLUMN", "A replicate, block or set. Repeatable.", multiple=True),
    option("--row", "data.row", "COLUMN", "Each plot's row in its field, for the trend."),
    option("--column", "data.column", "COLUMN", "Each plot's column in its field."),
    option("--keep-outliers", "data.keep_outliers", None, "Do not set gross errors aside.", flag_value="true"),
    option("--covariate", "data.covariates", "COLUMN", "Regress this out of the traits. Repeatable.", multiple=True),
    covariates_file,
)
by_environment = option(
    "--by-environment",
    "data.by_environment",
    None,
    "Make a trait of each trait in each environment.",
    flag_value="true",
)
inputs = combine(shared.genotypes, shared.genetic_map, plots, by_environment)
hold_out = option(
    "--hold-out", "cv.hold_out", "KIND", "lines: new lines, the default. cells: lines with other records."
)
pcs = option("--pcs", "pcs", "N", "Regress out N principal components of the genotypes.")
group = option("--group", "cv.group", "COLUMN", "Keep each group whole in every fold.")
repeats = option("--repeats", "cv.repeats", "N", "Repeats of the cross-validation. Default: 1, or all in a folds file.")
max_markers = option(
    "--max-markers", "max_markers", "N", "The largest panel: in all for nd-bayes-selected, else per trait."
)
level = option("--level", "level", "P", "Share of lines that [lower, upper] should hold. Default: 0.9.")
out_csv = option("-o --out", "out", "FILE", "Default: standard output.")


@click.command()
@combine(inputs, group, shared.merlin_files, shared.common)
def check(**flags: Any) -> None:
    """Show how each input was understood.

    \b
    Example:
      qtlcli check --genotypes lines.vcf.gz --phenotypes trial.xlsx
    """
    invoke("check", flags)


@click.command()
@combine(plots, shared.out_folder("results/trial"), shared.no_report, shared.common)
def trial(**flags: Any) -> None:
    """Turn raw plots into line values, and judge the trials.

    \b
    Example:
      qtlcli trial --phenotypes 2023.csv --phenotypes 2024.csv -o results/trial
    """
    invoke("trial", flags)


@click.command()
@combine(inputs, out_csv, shared.common)
def discretize(**flags: Any) -> None:
    """Write line values, percentiles and ranks.

    \b
    Example:
      qtlcli discretize --phenotypes trial.csv --set ranks=4 -o ranks.csv
    """
    invoke("discretize", flags)


@click.command()
@inputs
@option(
    "--method",
    "methods",
    "NAME",
    "For Table 5: scan, nd, fcbf, mr, cim, sml or bayes. Repeatable. Default: scan, nd.",
    multiple=True,
)
@option("--kinship", "loci.kinship", "KIND", "The random term: none, loco or all. Default: auto, by the population.")
@option("--scale", "loci.scale", "KIND", "Test traits as measured, or their ranks. Default: auto, by their tails.")
@option("--permutations", "loci.permutations", "N", "For the genome-wide p. Default: 1000.")
@option("--alpha", "loci.alpha", "P", "The genome-wide level of significance. Default: 0.05.")
@combine(pcs, shared.out_folder("results/select"), shared.no_report, shared.scheduler, shared.common)
def select(**flags: Any) -> None:
    """Find the loci behind each trait. The answer is loci.csv.

    \b
    Example:
      qtlcli select --genotypes cross.csv --method scan -o results/loci
    """
    invoke("select", flags)


@click.command()
@inputs
@option("--model", "models", "NAME", f"One of {MODELS}. {TOGETHER} Default: nd-bayes.", multiple=True)
@option("--validate", "validate", None, "Also cross-validate, and keep the scores in the file.", flag_value="true")
@combine(
    hold_out,
    repeats,
    max_markers,
    pcs,
    group,
    option("-o --out", "out", "FILE", "The model file. Default: model.npz."),
    shared.common,
)
def fit(**flags: Any) -> None:
    """Tune and fit one model for every trait.

    \b
    Example:
      qtlcli fit -c study.yaml --model nd-bayes-selected --max-markers 20 -o panel.npz
    """
    invoke("fit", flags)


@click.command()
@click.argument("model_file")
@combine(shared.genotypes, shared.aliases)
@option("--trait", "data.traits", "NAME", "Repeatable. Default: all in the model.", multiple=True)
@combine(level, out_csv, shared.common)
def predict(model_file: str, **flags: Any) -> None:
    """Predict new lines from their genotypes, as intervals.

    \b
    Example:
      qtlcli predict model.npz --genotypes candidates.csv --level 0.8 -o predicted.csv
    """
    invoke("predict", flags, model_file)


@click.command()
@click.argument("model_file")
@combine(shared.genotypes, shared.aliases)
@option("--weight", "choose.weights", "TRAIT=W", "What a unit of the trait is worth. Repeatable.", multiple=True)
@option("--limit", "choose.limits", "'TRAIT<=X'", "Cull the lines that fail this. Repeatable.", multiple=True)
@option("--check", "choose.checks", "ID", "A line to beat. Repeatable.", multiple=True)
@option("--top", "choose.top", "N", "The share or number of lines to keep. Default: 10%.")
@option("--crosses", "choose.crosses", "N", "How many to choose. Default: 20.")
@option("--pairs", "choose.pairs", "FILE", "Score these crosses, not all: parent1,parent2.")
@option("--max-use", "choose.max_use", "N", "The most crosses for one parent. Default: a quarter of them, or 3.")
@option("--max-kinship", "choose.max_kinship", "K", "Between the two parents of a cross. Default: 0.8.")
@option("--diversity", "choose.diversity", "SHARE", "Of the candidates' that the parents must keep. Default: 0.8.")
@option("--progeny", "choose.progeny", "KIND", "dh or ril. Default: dh.")
@option("--phenotypes", "data.phenotypes", "FILE", "With a column sex, if the genotypes have none.", multiple=True)
@option("--map", "data.map", "FILE", "In cM, if the model has none.")
@option("--trait", "data.traits", "NAME", "To show beside those with weights. Default: all.", multiple=True)
@combine(shared.out_folder("results/choose"), shared.no_report, shared.common)
def choose(model_file: str, **flags: Any) -> None:
    """Choose the lines to keep, and the crosses to make.

    \b
    Example:
      qtlcli choose model.npz --genotypes candidates.csv --weight yield=1 --weight height=-0.5 -o results/choose
    """
    invoke("choose", flags, model_file)


@click.command()
@click.argument("model_file")
@combine(out_csv, shared.common)
def describe(model_file: str, **flags: Any) -> None:
    """List the markers that a model needs, with their alleles, effects and stand-ins.

    \b
    Example:
      qtlcli describe panel.npz -o panel.csv
    """
    invoke("describe", flags, model_file)


@click.command()
@inputs
@option("--model", "models", "NAME", f"Repeatable. Default: {MODELS}, and Table 5. {TOGETHER}", multiple=True)
@option("--folds-file", "cv.folds_file", "FILE", "Your own folds: id,repeat1,repeat2,...")
@combine(hold_out, repeats, max_markers)
@combine(group, pcs, level, shared.out_folder("results/evaluate"), shared.no_report, shared.scheduler, shared.common)
def evaluate(**flags: Any) -> None:
    """Score the models by nested cross-validation.

    \b
    Example:
      qtlcli evaluate --genotypes geno.csv --phenotypes trial.csv --map map.csv -o results/trial
    """
    invoke("evaluate", flags)


@click.command()
@option("--type", "cross.type", "TYPE", "dh, bc, ril or f2. Default: dh.")
@option("--lines", "cross.lines", "N", "Default: 150.")
@option("--markers", "cross.markers", "N", "In all. Default: 210.")
@option("--chromosomes", "cross.chromosomes", "N", "Default: 7.")
@option("--length", "cross.length", "CM", "Of each chromosome. Default: 160.")
@option("--traits", "cross.traits", "N", "Default: 3.")
@option("--loci", "cross.loci", "N", "For each trait. Default: 6.")
@option("--heritability", "cross.heritability", "H2", "Of a line's mean. Default: 0.7.")
@option("--environments", "cross.environments", "N", "Default: 1.")
@option("--missing", "cross.missing", "SHARE", "Of the calls. Default: 0.02.")
@combine(shared.out_folder("simulated"), shared.common)
def cross(**flags: Any) -> None:
    """Simulate a biparental cross with known loci.

    \b
    Example:
      qtlcli simulate cross --type f2 --lines 300 --markers 1000 -o demo
    """
    invoke("simulate_cross", flags)


COMMANDS = (check, trial, discretize, select, fit, predict, choose, describe, evaluate)

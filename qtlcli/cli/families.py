"""Commands of the family study."""

from typing import Any

import click

from qtlcli.cli import options as shared
from qtlcli.cli.invoke import invoke
from qtlcli.cli.options import combine, option

population = option(
    "--population", "data.population", "COLUMN", "Analyse each group apart. Default: a column named population."
)


@click.command("adtree-score")
@shared.phenotypes
@option("--label", "adtree.label", "COLUMN", "Who is affected. Default: a column named affected, label or status.")
@option("--affected", "adtree.affected", "VALUE", "The label of affected people, if it is not a usual one.")
@option("--feature", "adtree.features", "COLUMN", "Repeatable. Default: sex and every other column.", multiple=True)
@population
@option("--rounds", "adtree.rounds", "N", "Boosting rounds. Default: tuned for each tree, up to 30.")
@option("--smoothing", "adtree.smoothing", "NAME", "jboost or weka. Default: jboost.")
@combine(shared.out_folder("results/adtree-score"), shared.no_report, shared.scheduler, shared.common)
def adtree_score(**flags: Any) -> None:
    """Turn symptoms into a quantitative score, with alternating decision trees.

    \b
    Example:
      qtlcli adtree-score --phenotypes symptoms.csv --label affected -o results/scores
    """
    invoke("adtree_score", flags)


@click.command()
@combine(shared.genotypes, shared.phenotypes, shared.genetic_map, shared.aliases)
@shared.merlin_files
@option("--freq", "data.freq", "FILE", "MERLIN allele frequencies. Default: counted in the founders.")
@combine(shared.traits, population)
@option("--statistic", "linkage.statistic", "NAME", "npl, score, or the study's he. Default: auto, by kind of trait.")
@option("--affected", "linkage.affected", "VALUE", "The value of affected people, if it is not a usual one.")
@option("--covariate", "data.covariates", "COLUMN", "For the score test. Repeatable.", multiple=True)
@option("--trait-mean", "linkage.trait_mean", "X", "In the population, if the families were selected on the trait.")
@option("--hwe", "linkage.hwe", "P", "Drop markers below this Hardy-Weinberg p; 0 keeps all. Default: 0.01.")
@option(
    "--pair-weights", "linkage.pair_weights", "equal|2/n", "For he: the weight of a pair among n sibs. Default: 2/n."
)
@option("--locus", "linkage.loci", "PLACE", "A marker or CHROMOSOME:CM for Table 3. Repeatable.", multiple=True)
@option("--write-ibd", "linkage.write_ibd", None, "Also write each sib pair's sharing to ibd.csv.", flag_value="true")
@combine(shared.out_folder("results/linkage"), shared.no_report, shared.scheduler, shared.common)
def linkage(**flags: Any) -> None:
    """Scan the genome for linkage in families.

    \b
    Example:
      qtlcli linkage --phenotypes results/scores/scores.csv --genotypes snps.csv --map map.csv
      qtlcli linkage --ped study.ped --dat study.dat --map study.map -o results/scan
      qtlcli linkage -c study.yaml --trait hdl --covariate age --covariate sex
    """
    invoke("linkage", flags)


@click.command()
@option("--populations", "families.populations", "N", "Of nuclear families. Default: 3.")
@option("--families", "families.families", "N", "In each of those populations. Default: 100.")
@option("--pedigrees", "families.pedigrees", "N", "Of three generations, as one more population. Default: 50.")
@option("--markers", "families.markers", "N", "In all, on 10 chromosomes. Default: 917.")
@option("--max-sibs", "families.max_sibs", "N", "In a nuclear family. Default: 7.")
@option("--untyped-parents", "families.untyped_parents", "SHARE", "Of the founders. Default: 0.")
@option("--missing", "families.missing", "SHARE", "Of the calls. Default: 0.")
@combine(shared.out_folder("simulated"), shared.common)
def families(**flags: Any) -> None:
    """Simulate a GAW14-like family study with known loci.

    \b
    Example:
      qtlcli simulate families -o demo
    """
    invoke("simulate_families", flags)


COMMANDS = (adtree_score, linkage)

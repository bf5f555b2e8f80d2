"""Every setting, with its default and its limits."""

from typing import Annotated, Literal

from msgspec import Meta

from qtlcli.config.families import Adtree, Families, Linkage
from qtlcli.config.section import Count, FilePath, OpenShare, Positive, Section, Share

CrossType = Literal["dh", "bc", "ril", "f2"]
Folds = Annotated[int, Meta(ge=2)]


class Data(Section, frozen=True):
    """The input files, and how to read them."""

    genotypes: FilePath | None = None
    phenotypes: tuple[FilePath, ...] = ()
    map: FilePath | None = None
    covariates_file: FilePath | None = None
    aliases: FilePath | None = None
    ped: FilePath | None = None
    dat: FilePath | None = None
    freq: FilePath | None = None
    traits: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    id: str | None = None
    environment: tuple[str, ...] = ()
    design: tuple[str, ...] = ()
    row: str | None = None
    column: str | None = None
    ignore: tuple[str, ...] = ()
    keep_outliers: bool = False
    by_environment: bool = False
    population: str | None = None
    coding: str | None = None
    same_alleles: bool = False
    layout: Literal["lines-in-rows", "lines-in-columns"] | None = None
    map_unit: Literal["cM", "M", "bp", "Mb"] | None = None
    cross: CrossType | None = None
    sheet: str | None = None
    genotypes_sheet: str | None = None
    phenotypes_sheet: str | None = None
    map_sheet: str | None = None
    covariates_sheet: str | None = None
    aliases_sheet: str | None = None
    folds_sheet: str | None = None
    pairs_sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()


class CrossValidation(Section, frozen=True):
    folds: Folds = 10
    inner_folds: Folds = 10
    repeats: Annotated[int, Meta(ge=1, le=1000)] | None = None
    folds_file: FilePath | None = None
    group: str | None = None
    hold_out: Literal["lines", "cells"] = "lines"


class Tuning(Section, frozen=True):
    C: Annotated[tuple[Positive, ...], Meta(min_length=1)] = (0.01, 0.1, 1.0, 10.0, 100.0)
    epsilon: Annotated[tuple[Annotated[float, Meta(ge=0, lt=50)], ...], Meta(min_length=1)] = (0.1, 0.75, 1.75)


class LocusSearch(Section, frozen=True):
    permutations: Annotated[int, Meta(ge=100, le=100_000)] = 1000
    alpha: OpenShare = 0.05
    kinship: Literal["auto", "none", "loco", "all"] = "auto"
    scale: Literal["auto", "measured", "ranks"] = "auto"
    min_maf: Annotated[float, Meta(ge=0, lt=0.5)] = 0.01
    genotyping_error: Annotated[float, Meta(ge=1e-12, le=0.2)] = 1e-4
    cofactors: Annotated[int, Meta(ge=0, le=20)] = 5
    window: Positive = 10.0
    step: Annotated[float, Meta(ge=0.1, le=50)] = 1.0
    bootstraps: Annotated[int, Meta(ge=10, le=10_000)] = 50


class Cross(Section, frozen=True):
    """`simulate cross`."""

    type: CrossType = "dh"
    lines: Annotated[int, Meta(ge=2)] = 150
    markers: Count = 210
    chromosomes: Count = 7
    length: Positive = 160.0
    traits: Count = 3
    loci: Annotated[int, Meta(ge=0)] = 6
    heritability: Share = 0.7
    environments: Count = 1
    missing: Annotated[float, Meta(ge=0, lt=1)] = 0.02

    def __post_init__(self) -> None:
        if self.markers < self.chromosomes:
            raise ValueError("There must be at least as many markers as chromosomes")


class Choose(Section, frozen=True):
    weights: tuple[str, ...] = ()  # each is TRAIT=NUMBER
    limits: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    top: str | float = "10%"
    crosses: Annotated[int, Meta(ge=0, le=2000)] | None = None
    pairs: FilePath | None = None
    parents: Annotated[int, Meta(ge=2)] = 1000
    max_use: Count | None = None
    max_kinship: Annotated[float, Meta(ge=-1, le=1)] = 0.8
    diversity: Share = 0.8
    progeny: Literal["dh", "ril"] = "dh"
    progeny_kept: OpenShare = 0.1


class Settings(Section, frozen=True):
    config: str | None = None  # the file that these came from; no key sets it
    data: Data = Data()
    out: FilePath | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 1
    jobs: Annotated[int, Meta(ge=1, le=4096)] | None = None
    scheduler: str | None = None
    quiet: bool = False
    report: bool = True
    note: str | None = None  # opens the report
    models: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    ranks: Annotated[int, Meta(ge=2, le=20)] = 5
    beta: Positive = 1.0
    max_width: Count | None = None
    level: OpenShare = 0.9
    pcs: Annotated[int, Meta(ge=0, le=50)] = 0
    sweeps: Annotated[int, Meta(ge=200, le=1_000_000)] = 1200
    radial_lines: Annotated[int, Meta(ge=0)] = 60_000
    max_markers: Count | None = None
    max_missing: Share = 0.2
    validate: bool = False
    cv: CrossValidation = CrossValidation()
    grid: Tuning = Tuning()
    loci: LocusSearch = LocusSearch()
    choose: Choose = Choose()
    cross: Cross = Cross()
    adtree: Adtree = Adtree()
    linkage: Linkage = Linkage()
    families: Families = Families()

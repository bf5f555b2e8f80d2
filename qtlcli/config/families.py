"""Settings of the family study."""

from typing import Annotated, Literal

from msgspec import Meta

from qtlcli.config.section import Count, OpenShare, Positive, Section, Share

Rounds = Annotated[int, Meta(ge=1, le=500)]
Folds = Annotated[int, Meta(ge=2, le=100)]
Tally = Annotated[int, Meta(ge=0)]


class Adtree(Section, frozen=True):
    """`adtree-score`."""

    label: str | None = None
    affected: str | None = None
    features: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    train_on: Literal["founders", "everyone"] = "founders"
    smoothing: Literal["jboost", "weka"] = "jboost"
    rounds: Rounds | None = None
    max_rounds: Rounds = 30
    repeats: Annotated[int, Meta(ge=1, le=1000)] = 10
    folds: Folds = 10
    inner_folds: Folds = 5


class Linkage(Section, frozen=True):
    """`linkage`."""

    statistic: Literal["auto", "he", "score", "npl"] = "auto"
    affected: str | None = None
    sharing: Literal["all", "pairs"] = "all"
    scale: Literal["auto", "measured", "ranks"] = "auto"
    trait_mean: Annotated[float, Meta(ge=-1e300, le=1e300)] | None = None
    genotyping_error: Annotated[float, Meta(ge=0, le=0.2)] | None = None
    prune_ld: bool = True
    fix_relationships: bool = True
    hwe: Annotated[float, Meta(ge=0, lt=1)] = 0.01
    pair_weights: Literal["equal", "2/n"] = "2/n"
    min_spacing: Annotated[float, Meta(ge=0, le=100)] = 0.5
    cm_per_mb: Positive | None = None
    max_bits: Annotated[int, Meta(ge=2, le=20)] = 16
    permutations: Annotated[int, Meta(ge=100, le=100_000)] = 1000
    alpha: OpenShare = 0.05
    loci: tuple[str, ...] = ()
    write_ibd: bool = False


class Families(Section, frozen=True):
    """`simulate families`."""

    populations: Tally = 3
    families: Count = 100
    pedigrees: Tally = 50
    markers: Annotated[int, Meta(ge=10)] = 917
    max_sibs: Annotated[int, Meta(ge=2, le=200)] = 7
    untyped_parents: Share = 0.0
    missing: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    subclinical: Share = 0.4
    linked: bool = True
    genotyping_error: Annotated[float, Meta(ge=0, le=0.2)] = 0.0
    haplotype_length: Annotated[float, Meta(ge=0, le=300)] = 0.0

    def __post_init__(self) -> None:
        if not self.populations and not self.pedigrees:
            raise ValueError("Ask for at least one population or one pedigree")

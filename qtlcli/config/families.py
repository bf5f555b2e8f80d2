"""Settings of the family study."""

from qtlcli.config.section import Section


class Adtree(Section, frozen=True):
    """`adtree-score`."""


class Linkage(Section, frozen=True):
    """`linkage`."""


class Families(Section, frozen=True):
    """`simulate families`."""

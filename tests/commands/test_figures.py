"""What the figures show."""

import re

from qtlcli import api


def test_untyped_individuals_are_not_drawn_as_heterozygotes(tmp_path):
    cross = api.simulate_cross(type="f2", lines=120, markers=20, chromosomes=2, traits=1, loci=1, missing=0)
    calls = cross.genotypes.set_index("id")
    calls.loc["L081":, calls.columns.str.startswith(f"C{cross.truth['chromosome'].item()}")] = "-"
    api.select(calls, cross.phenotypes, cross.map, method="scan", permutations=100).write(tmp_path)
    counts = re.findall(r">\((\d+)\)<", (tmp_path / "figures/genotypes_trait1.svg").read_text())
    assert len(counts) == 3 and 70 < sum(map(int, counts)) <= 80

"""What the figures show."""

import re

import numpy as np
from matplotlib.figure import Figure

from qtlcli import api
from qtlcli.report.style import RED


def test_untyped_individuals_are_not_drawn_as_heterozygotes(tmp_path):
    cross = api.simulate_cross(type="f2", lines=120, markers=20, chromosomes=2, traits=1, loci=1, missing=0)
    calls = cross.genotypes.set_index("id")
    calls.loc["L081":, calls.columns.str.startswith(f"C{cross.truth['chromosome'].item()}")] = "-"
    api.select(calls, cross.phenotypes, cross.map, method="scan", permutations=100).write(tmp_path)
    counts = re.findall(r">\((\d+)\)<", (tmp_path / "figures/genotypes_trait1.svg").read_text())
    assert len(counts) == 3 and 70 < sum(map(int, counts)) <= 80


def test_each_locus_has_a_curve_that_peaks_at_its_lod_in_the_table():
    cross = api.simulate_cross(type="dh", lines=300, markers=60, chromosomes=5, traits=1, loci=3, missing=0)
    result, canvas = api.select(cross.genotypes, cross.phenotypes, cross.map, method="scan"), Figure()
    result.report.chapters[1].parts[0].draw(canvas)
    peaks = [line.get_ydata().max() for line in canvas.axes[0].lines if line.get_color() == RED]
    assert len(peaks) > 1
    np.testing.assert_allclose(peaks, result.loci["lod"], atol=0.01)

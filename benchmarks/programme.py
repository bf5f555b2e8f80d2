"""A simulated breeding programme of doubled haploids, which starts from real barley lines."""

import numpy as np
import pandas as pd

from benchmarks.measure import shared
from qtlcli import api
from qtlcli.data.genetic_map import recombination

CYCLES, CROSSES, PROGENY, LOCI, HERITABILITY = 5, 10, 15, 100, 0.5


class Programme:
    """One trait, whose loci are markers that the models never see. Each cycle's lines are tested, and then chosen."""

    def __init__(self, seed):
        folder, self.seed = shared() / "real" / "popvar", seed
        calls, random = pd.read_csv(folder / "genotypes.csv", index_col=0), np.random.default_rng(seed)
        self.map = pd.read_csv(folder / "map.csv").sort_values(["chromosome", "cM"])
        share = (calls[self.map["marker"]] - calls.min(axis=None)) / np.ptp(calls.stack().dropna())
        self.founders = (random.random(share.shape) < share.fillna(share.mean())) * 1
        self.loci = random.choice(share.columns[share.std() > 0.2], LOCI, replace=False)
        self.effects = random.normal(size=LOCI)
        self.effects /= self.true(self.founders).std()
        gaps = self.map["cM"].diff().where(self.map["chromosome"].diff() == 0, np.inf)
        self.switch = recombination(gaps.to_numpy())

    def true(self, lines):
        return lines[self.loci] @ self.effects

    def run(self, pick, model="nd-bayes", **options):
        """The gain in founders' standard deviations, and each cycle's chosen lines and gains beside the truth."""
        random, lines, tested, checks = np.random.default_rng((self.seed, 1)), self.founders, [], []
        for cycle in range(CYCLES):
            true = self.true(lines)
            values = true + random.normal(0, (1 / HERITABILITY - 1) ** 0.5, len(lines))
            tested.append((2 * lines.drop(columns=self.loci), values.rename("y")))
            calls, values = (pd.concat(part).rename_axis("id") for part in zip(*tested))
            fitted = api.fit(calls, values.to_frame(), self.map, model=model, coding="0/1/2", jobs=1)
            own = tested[-1][0].rename_axis("id")
            result = api.choose(fitted, own, weights={"y": 1}, crosses=CROSSES, same_alleles=True, **options)
            rows = result.lines.assign(true=true[result.lines["id"]].to_numpy())
            rows["is_top"] = rows["true"].rank(ascending=False, method="first") <= rows["chosen"].sum()
            checks.append(
                (rows, result.gains.iloc[0].to_dict() | {"true": rows.query("chosen")["true"].mean() - true.mean()})
            )
            families = [self.progeny(lines, pair, random) for pair in pick(result)]
            lines = pd.concat(families, ignore_index=True).rename(f"C{cycle + 1}_{{}}".format)
        return self.true(lines).mean() - self.true(self.founders).mean(), checks

    def progeny(self, lines, pair, random):
        side = (random.random((PROGENY, len(self.switch))) < self.switch).cumsum(axis=1) % 2
        return pd.DataFrame(np.where(side, *lines.loc[list(pair)].to_numpy()), columns=lines.columns)


def by_choose(result):
    return result.crosses.query("chosen and trait == 'index'")[["parent1", "parent2"]].to_numpy()


def top_five_in_all_pairs(result):
    return result.lines["id"].to_numpy()[np.transpose(np.triu_indices(5, 1))]


def top_ten_in_a_ring(result):
    best = result.lines["id"].to_numpy()[:CROSSES]
    return list(zip(best, np.roll(best, 1)))

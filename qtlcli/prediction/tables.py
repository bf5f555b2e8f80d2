"""The study's Tables 1 to 4, and our comparison of all models: one row a trait, and a last row of averages."""

import pandas as pd

# Each column is (heading, model, score).
_LAYOUTS = {
    1: [(score, "svr", score) for score in ("correlation", "auc", "mad", "residual_mean", "residual_sd")],
    2: [(f"{m}_{score}", m, score) for m in ("svor", "lr", "svm") for score in ("accuracy", "auc")],
    3: [
        *((f"{m}_{score}", m, score) for m in ("nd-svm", "nd-lr") for score in ("recall", "radius")),
        *((f"svr_recall_{tube}", "svr", f"within_{tube}") for tube in (10, 15)),
    ],
    4: [
        (f"{m}_{score}", m, score)
        for m in ("nd-svm-selected", "nd-lr-selected")
        for score in ("recall", "radius", "markers")
    ],
}
EXTRA_SCORES = ("residual_mean", "residual_sd", "within_10", "within_15", "fcbf")  # for these tables alone


def _table(scores: pd.DataFrame, layout: list[tuple[str, str, str]]) -> pd.DataFrame:
    by_model = {model: rows.set_index("trait") for model, rows in scores.groupby("model")}
    table = pd.DataFrame({heading: by_model[model][score] for heading, model, score in layout if model in by_model})
    average = table.mean().to_frame("average").T
    return pd.concat([table, average]).rename_axis("trait").reset_index()


def study_tables(scores: pd.DataFrame) -> dict[int, pd.DataFrame]:
    """The tables that the scored models fill, by number."""
    models, tables = set(scores["model"]), {}
    for number, layout in _LAYOUTS.items():
        if present := [model for _, model, _ in layout if model in models]:
            tables[number] = _table(scores, [*layout, *([("fcbf_markers", present[0], "fcbf")] if number == 4 else [])])
    return tables


def comparison(scores: pd.DataFrame) -> pd.DataFrame:
    """Each model's correlation with the trait, in trait units."""
    return _table(scores, [(model, model, "value_correlation") for model in scores["model"].unique()])


def model_averages(scores: pd.DataFrame) -> pd.DataFrame:
    columns = ["value_correlation", "recall", "radius", "f", "coverage", "markers"]
    columns += [name for name in ("within_group_correlation", "within_family_correlation") if name in scores]
    return scores.groupby("model", sort=False)[columns].mean().reset_index()

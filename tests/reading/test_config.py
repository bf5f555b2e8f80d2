import pytest

from qtlcli.cli import cli
from qtlcli.config import load_settings
from qtlcli.config.load import keys
from qtlcli.errors import InputError


def test_paths_follow_the_file_and_the_command_line_wins(tmp_path):
    text = (
        "Data:\r\n  genotypes: g.csv\r\n  traits: [no, 007]\r\nseed: 3\r\nreport: no\r\ngrid: {c: 1e-2}\r\nranks: 4\r\n"
    )
    (tmp_path / "c.yaml").write_bytes(text.encode("utf-16"))
    settings = load_settings(tmp_path / "c.yaml", {"seed": "5"}, ["seed=4", "cv.inner-folds=3", "grid.epsilon=[1, 2]"])
    assert (settings.data.genotypes, settings.data.traits) == (str(tmp_path / "g.csv"), ("no", "007"))
    assert (settings.seed, settings.ranks, settings.report, settings.cv.inner_folds) == (5, 4, False, 3)
    assert (settings.grid.C, settings.grid.epsilon) == ((0.01,), (1, 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cv: {fold: 5}", "unknown key 'cv.fold'. Did you mean 'cv.folds'"),
        ("genotypes: g.csv", "Did you mean 'data.genotypes'"),
        ("level: 90", "bad value for level"),
        ("beta: 1,5", "bad value for beta"),
        ("seed: 1\nseed: 2", "line 2: 'seed' is set twice"),
        ("cv:\n\tfolds: 3", "line 2"),
        ("cv: 3", "is a section"),
        ("- seed", "key: value"),
    ],
)
def test_mistakes_are_named(text, message, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(tmp_path / "c.yaml")


def test_every_option_has_a_config_key_and_every_help_an_example():
    for command in (cli, *cli.commands.values(), *cli.commands["simulate"].commands.values()):
        assert "Example" in command.help
        names = {parameter.name.replace("__", ".") for parameter in command.params}
        assert names - {"config", "pairs", "model_file", "version"} <= set(keys())

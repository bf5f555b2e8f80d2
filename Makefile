# Every target sets up what it needs in .venv. Setting up takes the network and a C++ compiler; the rest is offline.
PYTHON ?= $(firstword $(shell command -v python$(file < .python-version)) python3)
VENV ?= .venv
BIN := $(VENV)/bin
# A folder that holds agridat's two steptoe.morex files, for `make reproduce` without the network.
BARLEY ?=

.PHONY: demo test lint reproduce bench accuracy scaling real_sets lock clean
.DELETE_ON_ERROR:

demo: $(VENV)/.installed
	$(BIN)/qtlcli evaluate -c configs/demo.yaml -o results/demo

test: $(VENV)/.developing
	$(BIN)/python -m compileall -q qtlcli
	$(BIN)/pytest -n 2 -q

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reproduce: data/barley/phenotypes.csv
	$(BIN)/qtlcli evaluate -c configs/barley.yaml -o results/barley
	@echo "The second study runs on SIMULATED families: its own data is confidential."
	$(BIN)/qtlcli simulate families -c configs/gaw14_like.yaml -o data/gaw14_like
	$(BIN)/qtlcli adtree-score -c configs/gaw14_like.yaml -o results/gaw14_like/scores
	$(BIN)/qtlcli linkage -c configs/gaw14_like.yaml --phenotypes results/gaw14_like/scores/scores.csv -o results/gaw14_like/scan

data/barley/phenotypes.csv: scripts/get_barley.py | $(VENV)/.developing
	$(BIN)/python scripts/get_barley.py data/barley $(BARLEY)

# docs/figures.md says what these measure, and how they find the peers and the data. ONLY narrows them.
bench accuracy scaling real_sets: $(VENV)/.developing
	$(BIN)/python -m compileall -q qtlcli
	$(BIN)/python -m benchmarks.$(@:bench=speed) $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable .
	touch $@

$(VENV)/.developing: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@ $(VENV)/.installed

lock:
	uv pip compile pyproject.toml --extra dev --universal --upgrade --no-header --no-annotate -o requirements.lock

clean:
	rm -rf $(VENV) build dist

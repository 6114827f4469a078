# make bench CONFIG=dtls-cert-mutual [N=20] [BENCH=FILE] [OUT=results]
PYTHON ?= python3
CONFIG ?= paper
OUT ?= results

BIN := .venv/bin
HSBENCH := $(BIN)/hsbench
VENV := .venv/.installed

# A variable's text as one shell word, whatever it holds.
quoted = '$(subst ','\'',$(value $(1)))'
option = $(if $(value $(2)),$(1) $(call quoted,$(2)))
# CONFIG is one path, or any number of names.
configs = $(if $(findstring /,$(value CONFIG))$(findstring .toml,$(value CONFIG)),\
	$(call quoted,CONFIG),$(foreach name,$(value CONFIG),'$(subst ','\'',$(name))'))
unexport CONFIG N BENCH OUT SEED LOSS RUNS

.PHONY: setup bench report figures test test-all lint perf fuzz gate reference

setup: $(VENV)
	@$(HSBENCH) setup

$(VENV): pyproject.toml constraints.txt
	@echo "installing the Python packages into .venv" >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv || \
		{ echo "Python 3.11 or later is needed: sudo apt-get install python3-venv" >&2; exit 3; }
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]' >&2
	@touch $@

bench: $(VENV)
	@$(HSBENCH) run $(configs) $(call option,-n,N) $(call option,--bench,BENCH) \
		$(call option,--seed,SEED) $(call option,--loss,LOSS) $(call option,--out,OUT)

report: $(VENV)
	@$(HSBENCH) report $(if $(value RUNS),$(call quoted,RUNS))

figures: $(VENV)
	HSBENCH_RUNS=$(call quoted,RUNS) PATH="$$PWD/$(BIN):$$PATH" jupyter execute analysis/figures.ipynb

test: $(VENV)
	$(BIN)/pytest

test-all: $(VENV)
	$(BIN)/pytest -m ''

lint: $(VENV)
	$(BIN)/python tools/lint.py

fuzz: $(VENV)
	$(BIN)/python tests/fuzz/run.py --seconds 60

perf: $(VENV)
	@status=0; for script in benchmarks/*.py; do \
		echo "== $$script"; $(BIN)/python $$script || status=1; done; exit $$status

# Our own gate: the paper's five configurations against results/reference, in bytes and memory.
gate: $(VENV)
	rm -rf results/gate
	$(HSBENCH) run paper --out results/gate
	$(HSBENCH) compare results/reference results/gate --metrics sizes,memory --fail-over 1 \
		--junit results/gate/gate.xml --markdown results/gate/gate.md

# After a change that is meant to move those figures.
reference: $(VENV)
	$(BIN)/python tools/reference.py

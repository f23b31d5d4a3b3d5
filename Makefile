BIN := .venv/bin

.PHONY: bench figures test perf perf-check setup

bench: setup
	$(BIN)/mcbench run core --out results --quiet
	$(BIN)/mcbench report results

figures: setup
	$(BIN)/mcbench run papers errata --out results/figures --quiet $(FLAGS)
	$(BIN)/mcbench report results/figures

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

perf: .venv/installed-dev .venv/installed-perf
	$(BIN)/pytest benchmarks --quiet --benchmark-quiet --benchmark-autosave -W default
	$(BIN)/python -m benchmarks.scaling

perf-check: setup
	$(BIN)/python -m benchmarks.gate "$(BASE)" $(ONLY)

setup: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || python3 -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

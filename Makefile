# Needs only Python 3.11+ and make. Where uv is missing, it is installed into .tools.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
RUN := $(UV) run --locked

.PHONY: demo install test test-slow test-receivers test-docs docs lint format

demo: $(UV)
	$(RUN) --no-dev --extra demo genejury demo $(ARGS)

# The tests start hundreds of processes, and each would compile the source again where Python may not write bytecode.
install: $(UV)
	$(UV) sync --locked --all-extras --compile-bytecode
	$(RUN) python -m compileall -q models app

SLOW := $(wildcard tests/service/console/test_browser*.py) tests/service/durability/test_drills.py

test: install
	$(RUN) pytest -n auto --maxprocesses 4 --dist worksteal $(addprefix --ignore=,$(SLOW)) $(ARGS)
	@echo "Not run here: make test-slow, make test-docs and make test-receivers."

# The console in a real browser, and the failure drills.
test-slow: install
	$(RUN) pytest -n auto --maxprocesses 4 $(SLOW) $(ARGS)

# Against a real SENAITE and Medplum's FHIR engine. The first run installs SENAITE into .tools, which takes minutes.
test-receivers: install
	$(RUN) pytest --real-receivers -m real_receiver tests/service/lims $(ARGS)

# Runs every example in the manual, with the real Snakemake and MultiQC.
test-docs: install .tools/pipeline/bin/multiqc
	PATH="$$PATH:$(CURDIR)/.tools/pipeline/bin" $(RUN) pytest -n auto --maxprocesses 4 tests/manual $(ARGS)

# Builds the manual into site/. Any warning, such as a broken link, is an error.
docs: $(UV)
	$(RUN) --all-extras --group docs sphinx-build --fail-on-warning --fresh-env --quiet docs site

lint: install
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

format: install
	$(RUN) ruff check --fix-only
	$(RUN) ruff format

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

.tools/pipeline/bin/multiqc: | $(UV)
	$(UV) venv --quiet --allow-existing .tools/pipeline
	$(UV) pip install --quiet --python .tools/pipeline multiqc snakemake

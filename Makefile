# Needs only Python 3.11+ and make. Where uv is missing, it is installed into .tools.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
RUN := $(UV) run --locked

.PHONY: demo install test test-receivers lint format

demo: $(UV)
	$(RUN) --no-dev --extra demo genejury demo $(ARGS)

install: $(UV)
	$(UV) sync --locked --all-extras

test: install
	$(RUN) pytest -n auto --maxprocesses 4 $(ARGS)

# Against a real SENAITE and Medplum's FHIR engine. The first run installs SENAITE into .tools, which takes minutes.
test-receivers: install
	$(RUN) pytest --real-receivers -m real_receiver tests/service/lims $(ARGS)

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

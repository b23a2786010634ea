PYTHON ?= python3
# Extras of pyproject.toml. auto takes none on a machine with ROS 2 sourced, and all elsewhere.
EXTRAS ?= auto
BIN := .venv/bin

.PHONY: setup demo test

setup:
	@$(PYTHON) scripts/setup_environment.py $(EXTRAS)

demo:
	@$(MAKE) --no-print-directory setup EXTRAS=
	$(BIN)/mirror-perception demo --ros

test:
	@$(MAKE) --no-print-directory setup EXTRAS="training dev"
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/python -m pytest

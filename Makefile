PYTHON ?= python3
# Extras of pyproject.toml. auto takes none on a machine with ROS 2 sourced, and all elsewhere.
EXTRAS ?= auto
TESTS ?= not slow
BIN := .venv/bin

.PHONY: setup demo test test-all test-oldest bench weights

setup:
	@$(PYTHON) scripts/setup_environment.py $(EXTRAS)

demo:
	@$(MAKE) --no-print-directory setup EXTRAS=
	$(BIN)/mirror-perception demo --ros

test:
	@$(MAKE) --no-print-directory setup EXTRAS="training crf dev"
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	ROS_PYTHON_CHECK_FIELDS=1 OMP_NUM_THREADS=1 \
		$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m "$(TESTS)"

test-all:
	@$(MAKE) --no-print-directory test TESTS=

test-oldest:
	scripts/test_oldest.sh

bench:
	@$(MAKE) --no-print-directory setup EXTRAS="training crf"
	$(BIN)/mirror-perception bench

# Retrains the weights that ship: DATA holds rooms/train and materials. With FRAMES, a labelled
# frame folder, it fine-tunes them into out/tuned instead. docs/training.md has more.
DATA ?= ../shared/data
FRAMES ?=
export FRAMES
TERMS := For non-commercial research use only: trained on research data sets. \
	The DINOv2 backbone and this project's code are under Apache-2.0; these weights are not.

out/rendered:
	$(BIN)/mirror-training render --scene cases --seed 1 --count 510 --samples 1 --out $@

ifneq ($(FRAMES),)
weights:
	@$(MAKE) --no-print-directory setup EXTRAS=training
	$(BIN)/mirror-training train compact "$$FRAMES" --start compact --out out/tuning --resume
	$(BIN)/mirror-training export out/tuning --heads-only --frames "$$FRAMES" --out out/tuned
else
weights: setup out/rendered
	$(BIN)/mirror-training train compact $(DATA)/rooms/train $(DATA)/materials out/rendered \
		--mixed-precision bf16 --out out/run --resume
	$(BIN)/mirror-training export out/run --heads-only --frames $(DATA)/rooms/train \
		--terms "$(TERMS)" --out out/compact
	cp out/compact/* mirror_perception/data/compact/
endif

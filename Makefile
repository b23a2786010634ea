PYTHON ?= python3
# Extras of pyproject.toml. auto takes none on a machine with ROS 2 sourced, and all elsewhere.
EXTRAS ?= auto
TESTS ?= not slow
BIN := .venv/bin

.PHONY: setup demo test test-all test-oldest bench weights fitting

setup:
	@$(PYTHON) scripts/setup_environment.py $(EXTRAS)

demo:
	@$(MAKE) --no-print-directory setup EXTRAS=
	$(BIN)/mirror-perception demo --ros

test:
	@$(MAKE) --no-print-directory setup EXTRAS="training crf dev"
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m mypy
	ROS_PYTHON_CHECK_FIELDS=1 OMP_NUM_THREADS=1 \
		$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m "$(TESTS)"

test-all:
	@$(MAKE) --no-print-directory test TESTS=

test-oldest:
	scripts/test_oldest.sh

bench:
	@$(MAKE) --no-print-directory setup EXTRAS="training crf"
	$(BIN)/mirror-perception bench $(addprefix --frames ,$(wildcard $(DATA)/rooms/val))

# Retrains the weights that ship, from DATA's photos, rooms/train and materials. With FRAMES, a
# labelled frame folder, it fine-tunes them into out/tuned instead; and with RESEARCH=no as well,
# it trains out/own from the backbone, on those frames and rendered ones. docs/training.md has more.
DATA ?= ../shared/data
FRAMES ?=
RESEARCH ?= yes
STEPS ?= 600
# int8 made the weights that ship. It needs a CPU with AVX-512 VNNI.
PRECISION ?= $(if $(FRAMES),auto,int8)
export FRAMES
TERMS := For non-commercial research use only: trained on research data sets. \
	The DINOv2 backbone and this project's code are under Apache-2.0; these weights are not.
TRAIN := $(BIN)/mirror-training train compact --resume
RENDER := $(BIN)/mirror-training render --seed 1 --samples 1 --width 280 --height 210
REAL := $(addprefix out/data/real/,homes public rooms)

out/data/robot:
	$(RENDER) --scene robot --count 360 --field-of-view 72 --out $@

out/data/cases:
	$(RENDER) --scene cases --count 102 --out $@

out/data/real:
	$(BIN)/python scripts/training_folders.py $(@F) $(DATA) $@

out/mirror-run/finished: | out/data/real out/data/robot out/data/cases
	$(TRAIN) $(REAL) out/data/robot out/data/cases $(DATA)/materials \
		--mixed-precision $(PRECISION) --save-every 100 --out $(@D)
	touch $@

out/material-run/finished: out/mirror-run/finished
	$(TRAIN) $(REAL) $(DATA)/materials --start out/mirror-run --materials-only \
		--mixed-precision $(PRECISION) --out $(@D)
	touch $@

weights:
	$(if $(filter yes no,$(RESEARCH)),,$(error RESEARCH must be yes or no))
	@$(MAKE) --no-print-directory setup EXTRAS=training
ifeq ($(RESEARCH),no)
	$(if $(FRAMES),,$(error RESEARCH=no needs your own frames: FRAMES=DIR))
	@$(MAKE) --no-print-directory out/data/robot out/data/cases
	$(TRAIN) "$$FRAMES" out/data/robot out/data/cases --steps $(STEPS) --save-every 100 \
		--mixed-precision $(PRECISION) --out out/own-run
	$(BIN)/mirror-training export out/own-run --frames "$$FRAMES" --out out/own
else ifneq ($(FRAMES),)
	$(TRAIN) "$$FRAMES" --start compact --save-every 100 --mixed-precision $(PRECISION) --out out/tuning
	$(BIN)/mirror-training export out/tuning --frames "$$FRAMES" --out out/tuned
else
	@$(MAKE) --no-print-directory out/material-run/finished
	rm -rf out/compact
	$(BIN)/mirror-training export out/material-run $(REAL:%=--frames %) --terms "$(TERMS)" \
		--out out/compact
	cp out/compact/* mirror_perception/data/compact/
endif

out/fitting/flat:
	$(BIN)/mirror-training cut $(DATA)/rooms/train --out $@

out/fitting/cases:
	$(BIN)/mirror-training render --scene cases --seed 2 --count 340 --samples 1 --width 400 \
		--height 300 --out $@

# Fits the weights that choose a mirror's plane again. docs/geometry.md has more.
fitting:
	@$(MAKE) --no-print-directory setup EXTRAS=training
	@$(MAKE) --no-print-directory out/fitting/flat out/fitting/cases out/data/robot
	$(BIN)/mirror-training fit out/fitting/flat out/fitting/cases out/data/robot \
		--out mirror_perception/data/fitting.json

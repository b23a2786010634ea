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

# Retrains both models that ship, from DATA's places, photos, rooms/train and materials.
# With FRAMES, a labelled frame folder, it fine-tunes MODEL on those instead. With RESEARCH=no as
# well, it trains MODEL from its backbone. docs/training.md has more.
DATA ?= ../shared/data
FRAMES ?=
MODEL ?= compact
RESEARCH ?= yes
STEPS ?= 600
PRECISION ?= auto
export FRAMES
TERMS := For non-commercial research use only: trained on research data sets. \
	The DINOv2 backbone and this project's code are under Apache-2.0; these weights are not.
TRAINING := train --resume --save-every 100 --mixed-precision $(PRECISION)
TRAIN := $(BIN)/mirror-training $(TRAINING)
# Two processes of one thread each are faster on two cores than one process is.
PROCESSES ?= $(if $(shell command -v nvidia-smi),1,2)
TRAIN_IN_PARALLEL := $(BIN)/torchrun --nproc-per-node $(PROCESSES) -m -- mirror_training $(TRAINING)
EXPORT := $(BIN)/mirror-training export
RENDER := $(BIN)/mirror-training render --seed 1 --samples 1 --width 280 --height 210
REAL := $(addprefix out/data/real/,homes public rooms)
PLACES := $(addprefix out/data/places/,studios shops hotels lifts glaziers glass)
RENDERED := out/data/robot out/data/cases
CHECKED := $(addprefix --frames out/data/,real/homes real/rooms places/studios places/glass)
# Held-out sources gave the thresholds. Blending leaves compact unsure of glass.
large_EXPORT := --glass-threshold 0.3
compact_EXPORT := --glass-threshold 0.1 --blend out/compact-earlier:0.5 --blend out/compact-0.6.0:0.25
SUFFIX := $(if $(filter large,$(MODEL)),-large)

out/data/robot:
	$(RENDER) --scene robot --count 180 --field-of-view 72 --out $@

out/data/cases:
	$(RENDER) --scene cases --count 51 --out $@

out/data/real out/data/places:
	$(BIN)/python scripts/training_folders.py $(@F) $(DATA) $@

out/large-mirrors/finished: | out/data/real out/data/places $(RENDERED)
	$(TRAIN) large $(PLACES) $(REAL) $(RENDERED) --out $(@D)
	touch $@

out/large-materials/finished: out/large-mirrors/finished
	$(TRAIN) large $(REAL) $(DATA)/materials --start $(<D) --materials-only --out $(@D)
	touch $@

# compact goes on from the weights of an earlier commit, whose own Makefile made them. It ends as
# a blend with those and with release 0.6.0's, which do better on a depth camera's frames.
out/compact-earlier/manifest.json: COMMIT := 972c3c5
out/compact-0.6.0/manifest.json: COMMIT := 6350f25
out/compact-earlier/manifest.json out/compact-0.6.0/manifest.json:
	mkdir -p $(@D)
	git archive $(COMMIT):mirror_perception/data/compact | tar -x -C $(@D)

out/compact-mirrors/finished: out/large/manifest.json | out/compact-earlier/manifest.json
	$(TRAIN_IN_PARALLEL) compact $(PLACES) $(REAL) out/data/real/unlabelled $(RENDERED) \
		$(DATA)/materials --start out/compact-earlier --unbend 0.1 --teacher $(<D) \
		--steps 1100 --rate 6e-4 --out $(@D)
	touch $@

out/compact-materials/finished: out/compact-mirrors/finished
	$(TRAIN) compact $(REAL) $(DATA)/materials --start $(<D) --materials-only --out $(@D)
	touch $@

out/large/manifest.json: out/large-materials/finished
out/compact/manifest.json: out/compact-materials/finished | out/compact-0.6.0/manifest.json
out/large/manifest.json out/compact/manifest.json:
	rm -rf $(@D)
	$(EXPORT) $(dir $^) $(CHECKED) $($(@D:out/%=%)_EXPORT) --level-glass --terms "$(TERMS)" --out $(@D)

weights:
	$(if $(filter yes no,$(RESEARCH)),,$(error RESEARCH must be yes or no))
	$(if $(filter compact large,$(MODEL)),,$(error MODEL must be compact or large))
	@$(MAKE) --no-print-directory setup EXTRAS=training
ifeq ($(RESEARCH),no)
	$(if $(FRAMES),,$(error RESEARCH=no needs your own frames: FRAMES=DIR))
	@$(MAKE) --no-print-directory $(RENDERED)
	$(TRAIN) $(MODEL) "$$FRAMES" $(RENDERED) --steps $(STEPS) --out out/own$(SUFFIX)-run
	$(EXPORT) out/own$(SUFFIX)-run --frames "$$FRAMES" --out out/own$(SUFFIX)
else ifneq ($(FRAMES),)
	$(BIN)/mirror-perception models get $(MODEL)
	$(TRAIN) $(MODEL) "$$FRAMES" --start $(MODEL) --out out/tuning$(SUFFIX)
	$(EXPORT) out/tuning$(SUFFIX) --frames "$$FRAMES" --out out/tuned$(SUFFIX)
else
	@$(MAKE) --no-print-directory out/compact/manifest.json
	cp -R out/compact out/large mirror_perception/data/
endif

out/fitting/flat:
	$(BIN)/mirror-training cut $(DATA)/rooms/train --out $@

out/fitting/cases:
	$(BIN)/mirror-training render --scene cases --seed 2 --count 340 --samples 1 --width 400 \
		--height 300 --out $@

# Fits the weights that choose a mirror's plane again, and then the map's classifier.
# docs/geometry.md and docs/estimator.md have more.
fitting:
	@$(MAKE) --no-print-directory setup EXTRAS=training
	@$(MAKE) --no-print-directory out/fitting/flat out/fitting/cases out/data/robot
	$(BIN)/mirror-training fit out/fitting/flat out/fitting/cases out/data/robot \
		--out mirror_perception/data/fitting.json
	$(BIN)/mirror-training fit-classifier $(DATA)/rooms/train out/fitting/flat out/data/robot \
		--out mirror_perception/data/classifier.json

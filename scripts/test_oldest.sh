#!/bin/sh
# Installs the package with pip, without ROS or torch, on the oldest Python, NumPy and OpenCV that
# it supports, and runs the tests that need nothing more.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

if ! PYENV_VERSION=3.10 python3.10 -m venv "$scratch/venv" 2>/dev/null; then
    echo "There is no python3.10; taking one from conda-forge with micromamba"
    micromamba create --quiet --yes --prefix "$scratch/venv" --channel conda-forge python=3.10 pip
fi

# From a copy, so that no build files land in the clone.
mkdir "$scratch/source"
cp -R pyproject.toml setup.py README.md LICENSE mirror_perception mirror_training "$scratch/source"
"$scratch/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "$scratch/source" \
    "numpy==1.21.*" opencv-python-headless==4.5.4.58 pytest hypothesis

OMP_NUM_THREADS=1 "$scratch/venv/bin/pytest" -p no:cacheprovider --basetemp "$scratch/tests" \
    test/core test/correction test/fitting test/mapping test/messages test/recordings \
    test/detection/test_compact.py test/ros/test_health.py test/ros/test_stream.py \
    test/tools/test_run.py test/tools/test_run_bag.py test/tools/test_top_down.py \
    test/survey test/tools/test_survey.py test/tools/test_label.py \
    test/test_promises.py test/test_promises_over_time.py --ignore test/fitting/test_cases.py \
    --deselect test/test_promises.py::test_the_same_input_gives_the_same_output

"""What `make setup` does: fills .venv, and builds the ROS package into install/.

Usage: setup_environment.py [auto | EXTRA ...]. The extras are those of pyproject.toml.
"""

import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path

import ros_wheels

ROOT = Path(__file__).resolve().parents[1]
VENV, INSTALL = ROOT / ".venv", ROOT / "install"
PYTHON = VENV / "bin" / "python"
STATE = VENV / "mirror_perception_setup.json"
PROGRAMS = {"mirror-perception": "mirror_perception", "mirror-training": "mirror_training"}


def main(extras: list[str]) -> None:
    ros = sourced("rclpy")
    if ros is None and (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        sys.exit("Source your ROS 2 first, for example: source /opt/ros/humble/setup.bash")
    if extras == ["auto"]:
        extras = [] if ros else ["training", "crf", "dev"]
    base = python_of(ros) if ros else sys.executable
    print(f"Setting up {VENV} on {ros or 'ROS 2 Jazzy wheels'}", flush=True)
    create_environment(base, ros)
    install_requirements(base, ros, extras)
    packages = {"mirror_perception": ROOT}
    if sourced("tf2_msgs"):
        # Ours has a single message, and must never hide the real package.
        shutil.rmtree(INSTALL / "tf2_msgs", ignore_errors=True)
    else:
        packages["tf2_msgs"] = ROOT / "scripts" / "tf2_msgs"
    build(base, ros, packages.values())
    link_messages(ros, packages)


def sourced(package: str) -> Path | None:
    """The prefix that has a ROS package, other than those that this script fills."""
    prefixes = map(Path, filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)))
    ours = VENV.resolve(), (INSTALL / package).resolve()
    foreign = (prefix for prefix in prefixes if prefix.resolve() not in ours)
    return next((prefix for prefix in foreign if (prefix / "share" / package).is_dir()), None)


def python_of(ros: Path) -> str:
    # The system's own comes first: a pyenv or conda Python would not see JetPack's TensorRT.
    for python in ("/usr/bin/python3", sys.executable):
        if Path(python).exists() and ask(python, "import rclpy; print(1)"):
            return python
    sys.exit(f"Neither /usr/bin/python3 nor {sys.executable} can import the rclpy of {ros}")


def create_environment(base: str, ros: Path | None) -> None:
    wanted = {"ros": str(ros), "root": str(ROOT)}
    if STATE.exists() and json.loads(STATE.read_text())["for"] == wanted:
        return
    if VENV.exists() and not STATE.exists():
        sys.exit(f"{VENV} was not made by `make setup`; move it away first")
    built = product((ROOT / "build", INSTALL), ("mirror_perception", "tf2_msgs"))
    for folder in (VENV, *(tree / package for tree, package in built)):
        shutil.rmtree(folder, ignore_errors=True)
    try:
        run(base, "-m", "venv", *(["--system-site-packages"] if ros else []), VENV)
        STATE.write_text(json.dumps({"for": wanted, "installed": []}))
    finally:
        if not STATE.exists():
            shutil.rmtree(VENV, ignore_errors=True)


def install_requirements(base: str, ros: Path | None, extras: list[str]) -> None:
    state = json.loads(STATE.read_text())
    sources = [(ROOT / name).read_text() for name in ("pyproject.toml", "constraints.txt")]
    sources += ros_wheels.REQUIREMENTS
    if {*sources, *extras} <= set(state["installed"]):
        return
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(*pip, "pip>=23.1")
    # In this mode the sources come before colcon's copy of them on the import path.
    run(*pip, "--no-deps", "--config-settings", "editable_mode=compat", "--editable", ROOT)
    requirements = [*declared_requirements(extras), "colcon-common-extensions"]
    if ros is None:
        requirements += ros_wheels.REQUIREMENTS
    else:
        # The system's rclpy, OpenCV and TensorRT were compiled against its NumPy.
        if major := ask(base, "import numpy; print(numpy.__version__.split('.')[0])"):
            requirements.append(f"numpy=={major}.*")
        if ask(base, "import cv2; print(1)"):
            requirements = [line for line in requirements if not line.startswith("opencv")]
            # pip cannot tell that the system's OpenCV stands in for the wheel.
            pip.append("--no-warn-conflicts")
    print("Installing Python packages. This takes a few minutes the first time.", flush=True)
    # Compiling every module would take a minute or more, and few are ever imported.
    run(*pip, "--no-compile", "--constraint", ROOT / "constraints.txt", *requirements)
    if ros is None:
        ros_wheels.repair_include_paths(VENV, ask(PYTHON, ros_wheels.INCLUDE_PATHS))
    STATE.write_text(json.dumps({**state, "installed": [*sources, *extras]}))


def declared_requirements(extras: list[str]) -> list[str]:
    code = "import importlib.metadata as m; print(*m.requires('mirror_perception'), sep='\\n')"
    pattern = re.compile(r'(.*?)(?:(?:;| and) extra == "(\w+)")?')
    matches = filter(None, map(pattern.fullmatch, ask(PYTHON, code).splitlines()))
    return [match[1] for match in matches if match[2] in (None, *extras)]


def build(base: str, ros: Path | None, sources: Iterable[Path]) -> None:
    print("Building the ROS package", flush=True)
    environment = os.environ if ros else os.environ | ros_wheels.build_variables(VENV)
    defines = [f"-DPython3_EXECUTABLE={base if ros else PYTHON}", "--no-warn-unused-cli"]
    defines.append(f"-DMIRROR_PERCEPTION_PYTHON={PYTHON}")
    colcon = [PYTHON, "-m", "colcon", "--log-level", "error", "build", "--paths", *sources]
    run(*colcon, "--cmake-args", *defines, env=environment)


def link_messages(ros: Path | None, packages: Iterable[str]) -> None:
    """Lets the programs in .venv/bin use the messages with no workspace sourced."""
    prefixes = [INSTALL / package for package in packages]
    folders = [next(p.glob(f"**/{p.name}/msg/__init__.py")).parents[2] for p in prefixes]
    site = Path(ask(PYTHON, "import sysconfig; print(sysconfig.get_path('purelib'))"))
    (site / "mirror_perception_messages.pth").write_text("".join(f"{f}\n" for f in folders))
    if ros is None:
        for prefix in prefixes:
            ros_wheels.link_libraries(VENV, prefix)
        return
    for program, module in PROGRAMS.items():
        (VENV / "bin" / program).write_text(
            f"#!/bin/sh\n. {shlex.quote(str(INSTALL / 'setup.sh'))}\n"
            f'exec {shlex.quote(str(PYTHON))} -m {module} "$@"\n'
        )


def run(*command: object, env: Mapping[str, str] | None = None) -> None:
    words = list(map(str, command))
    if subprocess.run(words, cwd=ROOT, env=env).returncode:
        sys.exit(f"Setup failed at: {shlex.join(words)}")


def ask(python: object, code: str) -> str:
    """What `code` prints; empty if it fails."""
    result = subprocess.run([str(python), "-c", code], capture_output=True, text=True, cwd="/")
    return "" if result.returncode else result.stdout.strip()


if __name__ == "__main__":
    main(sys.argv[1:])

"""The two ways in which the tree is installed."""

import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from mirror_perception import __version__
from support.data import MIRROR, ROOT, contents, demo_frame
from support.ros import new_namespace, peer, running


@pytest.fixture
def tree(tmp_path):
    """A copy of the sources in a workspace, without anything that was built here."""
    built = shutil.ignore_patterns(
        ".*", "build", "install", "log", "out", "*.egg-info", "__pycache__"
    )
    return Path(shutil.copytree(ROOT, tmp_path / "src" / "mirror_perception", ignore=built))


def test_colcon_builds_a_node_that_answers(tree, tmp_path, pipeline):
    environment = {"AMENT_PREFIX_PATH": sys.prefix, **os.environ}
    environment["PATH"] = f"{sys.prefix}/bin:{environment['PATH']}"
    colcon = [sys.executable, "-m", "colcon", "build"]
    colcon += ["--cmake-args", f"-DPython3_EXECUTABLE={sys.executable}"]
    subprocess.run(colcon, cwd=tmp_path, env=environment, check=True)
    shutil.rmtree(tree)

    prefix, namespace = tmp_path / "install" / "mirror_perception", new_namespace()
    assert (prefix / "share" / "mirror_perception" / "launch" / "perception.launch.py").is_file()
    sourced = ["sh", "-c", '. install/setup.sh && exec "$@"', "sh"]
    where = [sys.executable, "-c", "import mirror_perception as m; print(m.__file__)"]
    assert subprocess.check_output(sourced + where, cwd=tmp_path, text=True).startswith(str(prefix))

    node = [prefix / "lib" / "mirror_perception" / "perception_node", "--ros-args"]
    node += ["-r", f"__ns:={namespace}", "--params-file", ROOT / "config" / "perception.yaml"]
    frame = demo_frame(MIRROR)
    with running(sourced + node, tmp_path / "node.log", cwd=tmp_path) as process:
        with peer(namespace) as client:
            answers = client.ask(client.messages(frame.color, frame.depth.raw, frame.camera))
        assert [mirror.depth_corrected for mirror in answers["mirrors"].mirrors] == [True]
    assert process.returncode == 0


def test_the_wheel_holds_every_file_of_both_packages(tree, tmp_path):
    sources = {
        str(p) for p in contents(tree) if p.parts[0] in ("mirror_perception", "mirror_training")
    }
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, tree]
    subprocess.run(command, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == sources


def test_a_real_tf2_msgs_is_found_in_any_sourced_prefix_but_ours_is_not(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    sourced = runpy.run_path(ROOT / "scripts" / "setup_environment.py")["sourced"]
    ours = str(ROOT / "install" / "tf2_msgs")
    monkeypatch.setenv("AMENT_PREFIX_PATH", ours)
    assert sourced("tf2_msgs") is None
    (tmp_path / "share" / "tf2_msgs").mkdir(parents=True)
    monkeypatch.setenv("AMENT_PREFIX_PATH", os.pathsep.join([ours, sys.prefix, str(tmp_path)]))
    assert sourced("tf2_msgs") == tmp_path


def test_the_versions_agree():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == __version__
    assert f"## {__version__}" in (ROOT / "CHANGELOG.md").read_text()

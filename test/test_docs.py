import re
import runpy
import shlex
from dataclasses import asdict

import pytest
import yaml

from mirror_perception import SurfaceMap
from mirror_perception.core.settings import NodeSettings
from mirror_perception.core.states import State
from mirror_perception.core.topics import CAMERAS
from mirror_perception.messages.outputs import OUTPUTS
from mirror_perception.tools.main import build_parser as runtime_parser
from mirror_training.cli.main import build_parser as training_parser
from support.data import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_parameter_table_is_the_declaration():
    table = runpy.run_path(ROOT / "scripts" / "settings_table.py")["table"]()
    assert table in (ROOT / "docs" / "node.md").read_text()


def test_the_parameter_file_holds_defaults():
    document = yaml.safe_load((ROOT / "config" / "perception.yaml").read_text())
    assert document["/**"]["ros__parameters"].items() <= asdict(NodeSettings()).items()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_documented_launch_arguments_exist():
    declared = re.findall(
        r'^ +\(\s*"(\w+)",', (ROOT / "launch" / "perception.launch.py").read_text(), re.M
    )
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", "")
    used = re.findall(r" (\w+):=", " ".join(re.findall(r"perception\.launch\.py .*", text)))
    assert "camera" in used
    assert set(used) <= {*declared, *asdict(NodeSettings())}


def test_the_cameras_page_gives_the_presets():
    page = (ROOT / "docs" / "cameras.md").read_text()
    assert all(f"| `{name}` | `{t.rgb}` | `{t.depth}` |" in page for name, t in CAMERAS.items())


def test_every_state_has_its_remedy():
    page = (ROOT / "docs" / "troubleshooting.md").read_text()
    assert [state.value for state in State if f"`{state.value}`" not in page] == []


def test_the_examples_name_topics_that_the_node_publishes():
    text = "\n".join(path.read_text() for path in ROOT.glob("config/*"))
    named = set(re.findall(r"\bmirror_perception/([\w/]+)", text))
    assert {"scan", "lidar/scan", "keepout", "points", "depth/image"} <= named <= set(OUTPUTS)


@pytest.mark.parametrize("name", ["local_costmap", "global_costmap"])
def test_the_nav2_example_gives_the_scan_a_layer_of_its_own(name):
    costmap = yaml.safe_load((ROOT / "config" / "nav2.yaml").read_text())[name][name][
        "ros__parameters"
    ]
    layer = costmap["mirror_layer"]
    source = layer[layer["observation_sources"]]
    assert "mirror_layer" in costmap["plugins"]
    assert min(source["expected_update_rate"], source["max_obstacle_height"]) > 0
    assert source["obstacle_max_range"] < NodeSettings().scan_max_range


def test_documented_commands_parse():
    parsers = {"mirror-perception": runtime_parser(), "mirror-training": training_parser()}
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", "")
    commands = re.findall(r"^(?:\.venv/bin/)?(mirror-\w+) (.*?)(?: --ros-args.*| &)?$", text, re.M)
    assert len(commands) > 5
    for program, arguments in commands:
        assert parsers[program].parse_args(shlex.split(arguments, comments=True)).command


def test_the_library_examples_run(capsys):
    page = (ROOT / "docs" / "recordings.md").read_text()
    for example in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(example, {})
    assert re.match(r"\(480, 640\) \(480, 640\) \[\] \[\]\nPlane\(", capsys.readouterr().out)


def test_the_map_file_of_the_manual_opens(tmp_path):
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "map.md").read_text(), re.S)
    (tmp_path / "map.yaml").write_text(text)
    assert [m.name for m in SurfaceMap.load(tmp_path / "map.yaml").mirrors()] == ["gym wall", ""]


def test_the_slam_example_adds_scans_in_a_turn_on_the_spot():
    example = yaml.safe_load((ROOT / "config" / "slam_toolbox.yaml").read_text())
    parameters = example["slam_toolbox"]["ros__parameters"]
    assert (parameters["scan_queue_size"], parameters["check_min_dist_and_heading_precisely"]) == (
        1,
        True,
    )

import re
import runpy
import shlex
from dataclasses import asdict

import pytest
import yaml

from mirror_perception.cli.main import build_parser as runtime_parser
from mirror_perception.settings import NodeSettings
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


def test_documented_commands_parse():
    parsers = {"mirror-perception": runtime_parser(), "mirror-training": training_parser()}
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", "")
    commands = re.findall(r"^(?:\.venv/bin/)?(mirror-\w+) (.*?)(?: --ros-args.*| &)?$", text, re.M)
    assert len(commands) > 5
    for program, arguments in commands:
        assert parsers[program].parse_args(shlex.split(arguments, comments=True)).command

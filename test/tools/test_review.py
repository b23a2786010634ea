"""The review page, in Chromium."""

import json
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from mirror_perception import SurfaceMap
from support.bags import read_bag
from support.drives import BARE, SLIDE, command, drive_bag, spans, survey
from support.lidar import AHEAD

HOSTILE = "</script><img src=x onerror=\"document.title='run'\"> $& {{ 7*7 }} \U0001fa9e\u2028"
OURS = f"""# \U0001f3e8 Hotel
format: 1
surfaces:
  # the spa
  - name: {json.dumps(HOSTILE[:-1], ensure_ascii=False)}
    kind: glass
    from: [2, 4]
    to: [3, 4]
    heights: [0, 2]
"""
GLASS = "glass", 2, 3, 4, 4


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )


@pytest.fixture
def review(browser, tmp_path):
    @contextmanager
    def review(text=OURS, **drive):
        (tmp_path / "ours.yaml").write_bytes(text.encode())
        bag = drive_bag(tmp_path / "<b onclick=x>bag", **drive)
        assert survey(tmp_path / "out", bag, "--map-file", tmp_path / "ours.yaml") == 0
        page, errors, requests = browser.new_page(), [], []
        page.on("pageerror", lambda e: errors.append(e))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := (tmp_path / "out" / "report.html").as_uri())
        yield Review(page, bag, tmp_path / "reviewed.yaml")
        assert (errors, [url for url in requests if not url.startswith("data:")]) == ([], [address])
        page.close()

    return review


class Review:
    def __init__(self, page, bag, file):
        self.page, self.bag, self.file = page, bag, file

    def card(self, status):
        return self.page.locator(f"section.{status}").first

    def pixel(self, x, y):
        script = "([x, y]) => new DOMPoint(x, -y).matrixTransform(plan.svg.getScreenCTM()).toJSON()"
        point = self.page.evaluate(script, [x, y])
        return point["x"], point["y"]

    def drag(self, start, end):
        self.page.mouse.move(*self.pixel(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.pixel(*end), steps=3)
        self.page.mouse.up()

    def press(self, name):
        self.page.get_by_role("button", name=name).click()

    def download(self):
        with self.page.expect_download() as download:
            self.press("Download")
        download.value.save_as(self.file)
        return sorted(spans(self.file))


def near(*expected):
    return [pytest.approx(each, abs=0.08) for each in expected]


def test_edits_reach_the_file_and_the_file_reaches_the_lidar(review, tmp_path):
    with review() as page:
        assert page.card("accepted").locator("img").count() == 3
        assert page.download() == near(GLASS, ("mirror", 4, 4, -0.6, 0.6))
        assert page.file.read_bytes() == (tmp_path / "out" / "map.yaml").read_bytes()

        page.page.mouse.click(*page.pixel(4, 0))
        page.drag((4, -0.6), (4, -1.5))
        page.press("Draw glass wall")
        page.drag((3, 1.4), (3, 2.3))
        page.press("Draw opening")
        for end in ((1, -3), (2, -3)):
            page.page.mouse.click(*page.pixel(*end))
        drawn = (
            GLASS,
            ("glass", 3, 3, 1.4, 2.3),
            ("mirror", 4, 4, -1.5, 0.6),
            ("opening", 1, 2, -3, -3),
        )
        assert page.download() == near(*drawn)
    assert page.file.read_text().startswith(OURS)

    options = "--mirror-model", "none", "--material-model", "none", "--lidar-topic", "/scan"
    assert (
        command("run", page.bag, "--map-file", page.file, "--out", tmp_path / "bag", *options) == 0
    )
    scans = read_bag(tmp_path / "bag")["/mirror_perception/lidar/scan"]
    before_glass = int(np.argmin([abs(y - 1.8) for _, y, _ in SLIDE]))
    assert scans[before_glass].ranges[AHEAD] == pytest.approx(1.8, abs=0.08)


@pytest.mark.parametrize(
    "text", [OURS.replace("\n", "\r\n"), "{format: 1}", "format: 1\nsurfaces: []"]
)
def test_a_rejected_mirror_becomes_an_opening_and_that_can_be_undone(review, text):
    with review(text) as page:
        ours = [GLASS] * ("spa" in text)
        page.card("accepted").get_by_text("Reject").click()
        assert page.download() == near(*ours, ("opening", 4, 4, -0.6, 0.6))
        page.press("Undo")
        assert page.download() == near(*ours, ("mirror", 4, 4, -0.6, 0.6))


def test_a_doubtful_one_is_shown_and_can_be_accepted(review):
    with review(stops=SLIDE, lidar=False, room=BARE) as page:
        assert "as it would at a window" in page.card("doubtful").inner_text()
        assert page.card("doubtful").locator("img").count()
        page.card("declared").get_by_text("Reject").click()
        assert page.download() == []
        page.card("doubtful").get_by_text("Accept").click()
        assert page.download() == near(("mirror", 4, 4, -0.6, 0.6))
    assert "# the spa" in page.file.read_text()


def test_names_stay_text(review):
    with review() as page:
        assert HOSTILE[:-1] in page.card("declared").inner_text()
        assert page.page.title() == "Survey of <b onclick=x>bag"
        assert page.page.locator("b, img[src=x]").count() == 0
        page.card("accepted").get_by_label("Name").fill(HOSTILE)
        page.download()
    assert [each.name for each in SurfaceMap.load(page.file).mirrors()] == [HOSTILE[:-1], HOSTILE]

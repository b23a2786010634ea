import pytest

from mirror_perception import DEMO_CLIP
from mirror_perception.core.camera import Camera
from mirror_perception.core.errors import InputError
from mirror_perception.recordings.calibration import read_calibration, write_calibration

CLEAN = (DEMO_CLIP / "camera.yaml").read_text()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "%YAML:1.0\n---\n" + CLEAN.replace("camera_matrix:", "camera_matrix: !!opencv-matrix"),
    ],
    ids=["crlf", "bom", "opencv"],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, saved):
    (tmp_path / "camera.yaml").write_bytes(saved.encode())
    assert read_calibration(tmp_path / "camera.yaml") == read_calibration(DEMO_CLIP / "camera.yaml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected keys"),
        (CLEAN.replace("image_width", "width"), "image_width"),
        (CLEAN.replace("640", "wide"), "wide"),
        ("camera_matrix: {data: [1, 2]}", "camera_matrix must be"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, cause):
    (tmp_path / "camera.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"camera\.yaml.*{cause}"):
        read_calibration(tmp_path / "camera.yaml")


def test_what_is_written_reads_back(tmp_path):
    camera = Camera(64, 48, 50.5, 51.0, 31.0, 23.0, (1e-05, 0.0, 0.0, 0.0), "equidistant")
    write_calibration(tmp_path / "camera.yaml", camera)
    assert read_calibration(tmp_path / "camera.yaml") == camera

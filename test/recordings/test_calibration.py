import pytest
import yaml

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


def test_what_ros2_topic_echo_prints(tmp_path):
    message = {"header": {"frame_id": "c"}, "height": 480, "width": 640, "binning_x": 0}
    message |= {"distortion_model": "plumb_bob", "d": [0.1, 0, 0, 0, 0], "roi": {"width": 0}}
    text = yaml.safe_dump(message | {"k": [500.0, 0, 320, 0, 501, 240, 0, 0, 1]})
    (tmp_path / "camera.yaml").write_text(f"{text}---\n{text[:50]}")
    expected = Camera(640, 480, 500, 501, 320, 240, (0.1, 0, 0, 0, 0))
    assert read_calibration(tmp_path / "camera.yaml") == expected


def test_an_identity_matrix_is_no_calibration(tmp_path):
    write_calibration(tmp_path / "camera.yaml", Camera(640, 480, 1, 1, 0, 0))
    with pytest.raises(InputError, match=r"camera\.yaml.*not calibrated: a focal length of 1 "):
        read_calibration(tmp_path / "camera.yaml")

"""`camera.yaml`, as ROS's camera_calibration writes it or `ros2 topic echo` prints it."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import yaml

from mirror_perception.core.camera import Camera
from mirror_perception.core.errors import InputError
from mirror_perception.messages.cameras import camera_from


def read_calibration(path: Path) -> Camera:
    try:
        # OpenCV's "%YAML:1.0" is not a valid directive. BaseLoader passes over its matrix tags.
        text = path.read_text(encoding="utf-8-sig").replace("%YAML:", "#")
        return _camera(next(filter(None, yaml.load_all(text, yaml.BaseLoader)), None)).checked()
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing; depth needs the camera's calibration") from error
    except KeyError as error:
        raise InputError(f"{path} has no {error}") from error
    except (InputError, TypeError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path} is not a usable ROS calibration file: {error}") from error


def write_calibration(path: Path, camera: Camera) -> None:
    distortion = list(camera.distortion) or [0.0] * 5
    document = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_name": "camera",
        "camera_matrix": {"rows": 3, "cols": 3, "data": camera.matrix.ravel().tolist()},
        "distortion_model": camera.distortion_model,
        "distortion_coefficients": {"rows": 1, "cols": len(distortion), "data": distortion},
    }
    path.write_text(yaml.safe_dump(document, sort_keys=False, default_flow_style=None))


def _camera(document: Any) -> Camera:
    if not isinstance(document, dict):
        raise ValueError("expected keys such as image_width and camera_matrix")
    if "camera_matrix" not in document and {"k", "K"} & document.keys():
        return _echoed({key.lower(): value for key, value in document.items()})
    k = _numbers(document["camera_matrix"])
    if len(k) != 9 or k[6:] != (0, 0, 1):
        raise ValueError(f"camera_matrix must be [fx, 0, cx, 0, fy, cy, 0, 0, 1], not {list(k)}")
    return Camera(
        width=int(document["image_width"]),
        height=int(document["image_height"]),
        fx=k[0],
        fy=k[4],
        cx=k[2],
        cy=k[5],
        distortion=_numbers(document.get("distortion_coefficients", {"data": []})),
        distortion_model=document.get("distortion_model", "plumb_bob"),
    )


def _echoed(info: dict[str, Any]) -> Camera:
    def whole(source: Any, *names: str) -> dict[str, int]:
        return {name: int(dict(source).get(name, 0)) for name in names}

    return camera_from(
        SimpleNamespace(
            **whole(info, "width", "height", "binning_x", "binning_y"),
            roi=SimpleNamespace(
                **whole(info.get("roi", {}), "x_offset", "y_offset", "width", "height")
            ),
            k=info["k"],
            d=[float(value) for value in info.get("d", [])],
            distortion_model=info.get("distortion_model", ""),
        )
    )


def _numbers(matrix: Any) -> tuple[float, ...]:
    if not isinstance(matrix, dict):
        raise ValueError(f"expected rows, cols and data, not {matrix!r}")
    return tuple(float(value) for value in matrix["data"])

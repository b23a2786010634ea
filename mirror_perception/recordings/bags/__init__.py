"""rosbag2 in MCAP or SQLite, through the rosbags library. None of it needs ROS."""

from pathlib import Path

from natsort import natsorted

from mirror_perception.recordings.folder import color_folder

_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


def storage_files(path: Path) -> list[Path]:
    """The files of a bag's folder, or the one that `path` is; none if it is no bag."""
    paths = natsorted(path.glob("[!.]*")) if path.is_dir() else [path]
    return [each for each in paths if each.name.lower().endswith(_SUFFIXES)]


def is_bag(path: Path) -> bool:
    if color_folder(path):
        return False
    is_ros_1 = path.suffix.lower() == ".bag"
    return is_ros_1 or (path / "metadata.yaml").is_file() or bool(storage_files(path))

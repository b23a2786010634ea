"""pyproject.toml holds the metadata. colcon builds this tree through CMakeLists.txt."""

from setuptools import setup

setup()

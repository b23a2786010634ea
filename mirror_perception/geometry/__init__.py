"""Cameras, planes and depth correction, in metres. NumPy and OpenCV only."""

"""Runs the pipeline on a camera that does not wait. It knows nothing of ROS."""

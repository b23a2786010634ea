"""Follows the camera through a stream of frames, and remembers the mirrors that it passed."""

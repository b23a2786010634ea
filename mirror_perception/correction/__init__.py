"""Depth, cloud and scan with the surfaces made solid."""

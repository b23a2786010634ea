"""Pictures for people: for RViz and for the report. All are (H, W, 3) uint8 RGB."""

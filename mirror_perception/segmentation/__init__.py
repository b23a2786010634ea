"""Model folders, and running them on frames to get mirror probabilities and material labels."""

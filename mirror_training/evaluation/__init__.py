"""Scores masks, depth and materials against labels. It needs no torch."""

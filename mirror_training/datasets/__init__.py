"""Labelled data on disk, and the samples that training draws from it."""

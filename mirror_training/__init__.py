"""Trains, evaluates and exports the models that `mirror_perception` runs."""

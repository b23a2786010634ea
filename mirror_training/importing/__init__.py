"""Installs the weights that the papers' authors released."""

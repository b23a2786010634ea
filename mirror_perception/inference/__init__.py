"""Runs networks: model folders, and the backends that load them."""

"""The map of the world's surfaces, and its file."""

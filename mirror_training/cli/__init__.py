"""The `mirror-training` program. Commands import what they need only when they run."""

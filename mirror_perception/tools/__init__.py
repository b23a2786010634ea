"""The `mirror-perception` program. Commands import what they need only when they run."""

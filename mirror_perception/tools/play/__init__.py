"""`mirror-perception play`: recordings as a live camera."""

"""`mirror-perception doctor`."""

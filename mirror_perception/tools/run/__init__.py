"""`mirror-perception run`: the pipeline over a frame folder or a bag."""

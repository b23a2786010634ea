"""`mirror-perception bench`: time and memory, as ratios within one run."""

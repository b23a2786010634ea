"""`mirror-perception survey`, and its review page."""

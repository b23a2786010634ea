"""From networks to mirror masks and material labels."""

"""Recipes, their losses, and the loop that runs them."""

"""Finds a building's mirrors offline, where every view of a place can be used."""

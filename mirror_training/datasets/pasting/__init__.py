"""Pastes mirrors, and pictures that look like them, into real frames."""

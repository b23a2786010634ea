"""Model folders: their format, where they are found, and what their graphs take."""

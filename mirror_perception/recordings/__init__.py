"""Frame folders: reading them, and writing what the pipeline made of them."""

"""Frame folders and bags: reading them, and writing what the pipeline made of them."""

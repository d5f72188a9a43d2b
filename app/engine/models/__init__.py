"""One algorithm a file, each with its parameters."""

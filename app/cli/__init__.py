"""The `likewise` command."""

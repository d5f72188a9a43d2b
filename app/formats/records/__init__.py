"""A table as items or users, with a type for each attribute."""

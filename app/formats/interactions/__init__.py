"""A table as ratings or events."""

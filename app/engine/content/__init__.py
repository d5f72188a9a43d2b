"""Attributes as vectors."""

"""Snapshots and model files: plain arrays that can be rebuilt from the database."""

"""Rows and records as CSV, JSON Lines or Parquet."""

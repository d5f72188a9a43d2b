"""Rows of cells as a table: its header, its layout and the role of each column."""

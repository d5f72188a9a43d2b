"""Datasets and what they hold: writing, browsing, importing and exporting."""

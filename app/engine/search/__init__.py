"""Finds items by text, and orders the matches for a user."""

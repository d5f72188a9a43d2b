"""A dataset at one moment: its catalog, its histories, and what they say."""

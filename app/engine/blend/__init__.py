"""The algorithm behind `auto`, and how it tunes itself."""

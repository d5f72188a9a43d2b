"""The statistics of online experiments."""

"""What comes of lists: their log, impressions, reports and experiments."""

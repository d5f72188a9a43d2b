"""From scores to lists, predictions and reasons."""

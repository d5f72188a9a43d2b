"""Questions: recommendations, predictions, neighbors and profiles, with their options and scenarios."""

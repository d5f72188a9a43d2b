"""What is done to ranked candidates: boosts, fatigue, caps, diversity, exploration and interleaving."""

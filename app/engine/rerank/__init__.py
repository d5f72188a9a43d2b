"""What is done to ranked candidates: boosts, caps and diversity."""

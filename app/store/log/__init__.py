"""The list log: what was served and shown, and what came of it. It is outside the datasets' versions and writer."""

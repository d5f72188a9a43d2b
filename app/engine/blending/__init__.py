"""The parts of a blend: its signals, its weights and how they are learned."""

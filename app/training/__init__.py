"""Jobs, when to retrain, and the trainer process."""

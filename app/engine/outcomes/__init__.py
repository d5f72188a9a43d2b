"""What users did after a list: which events are clicks and purchases, and which list each is owed to."""

"""How alike users or items are."""

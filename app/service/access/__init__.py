"""Keys and user tokens, and what their holders may do."""

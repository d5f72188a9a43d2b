"""The linear algebra that several models share."""

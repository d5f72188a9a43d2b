"""The dashboard: plain ES modules that use only the public API."""

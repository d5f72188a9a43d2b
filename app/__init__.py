"""Likewise: a self-hosted recommendation service."""

"""Threads, memory, and what may run on the event loop."""

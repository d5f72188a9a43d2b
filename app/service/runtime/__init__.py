"""Keeps a process's datasets loaded, up to date and watched."""

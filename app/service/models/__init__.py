"""Defining, inspecting and evaluating models."""

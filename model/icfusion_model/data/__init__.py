"""Labelled pairs: reading them, and turning them into training batches."""

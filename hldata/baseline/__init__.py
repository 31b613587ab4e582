"""Feeds releases to the trainer, and scores the result."""

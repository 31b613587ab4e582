"""Measurements of whether pairs can be trusted."""

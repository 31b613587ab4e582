"""Invented printed things, drawn and laid on a desk, with every word's box known."""

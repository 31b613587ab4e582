"""The window, the targets and masks, and fusion."""

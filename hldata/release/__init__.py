"""The release format: its schema, reader and writer, and the split by subject."""

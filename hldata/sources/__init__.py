"""Finding images in folders, and the layouts of public datasets."""

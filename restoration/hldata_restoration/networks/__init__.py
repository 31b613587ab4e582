"""The networks. Each takes an image of any size and returns its restorations, full size first."""

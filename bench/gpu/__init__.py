"""The way to the GPU."""

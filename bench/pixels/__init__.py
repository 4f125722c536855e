"""The speed and the error of single pixel operations."""

"""Paths, addresses, and the caches on disk."""

"""Feedline beside other loaders."""

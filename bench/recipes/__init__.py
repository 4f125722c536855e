"""Whole training recipes."""

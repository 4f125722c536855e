"""Feedline against its own targets."""

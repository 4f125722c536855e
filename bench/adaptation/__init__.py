"""Slow storage, tuning and the naming of bottlenecks."""

"""A long run that looks for leaks."""

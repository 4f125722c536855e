"""Python code that the library's threads call."""

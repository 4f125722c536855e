"""Runs Python code in other processes, and brings its results back."""

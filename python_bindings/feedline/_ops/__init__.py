"""The ops, which check their arguments and leave the work to the library."""

"""What a sample's fields are, and how their values pass to and from the library."""

"""Each kind of source: its speed, and how it scales."""

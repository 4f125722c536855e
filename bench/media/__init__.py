"""Videos and sounds, beside their peers."""

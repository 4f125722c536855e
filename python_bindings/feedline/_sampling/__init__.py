"""What decides the order: samplers, seeds and ranks."""

"""What runs the ops: the loader with its batches, a transform, and a check."""

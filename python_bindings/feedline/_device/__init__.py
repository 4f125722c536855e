"""Tensors, GPUs, and the frameworks that use them."""

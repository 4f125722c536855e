"""Clips from videos, beside TorchCodec and Decord."""

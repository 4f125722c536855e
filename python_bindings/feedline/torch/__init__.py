"""A drop-in for PyTorch's DataLoader. Unlike the rest of Feedline, it imports torch."""

from feedline.torch._adopt import adopt
from feedline.torch._data_loader import DataLoader

__all__ = ["DataLoader", "adopt"]

DataLoader.__module__ = adopt.__module__ = __name__

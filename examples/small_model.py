"""What the PyTorch examples train, and on what. Nothing here is Feedline's."""

from typing import Any

import torch
from torchvision import datasets, transforms


def photos(folder: str) -> Any:
    steps = [
        transforms.RandomResizedCrop(64),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
    return datasets.ImageFolder(folder, transforms.Compose(steps))


def network(classes: int) -> Any:
    return torch.nn.Sequential(
        torch.nn.Conv2d(3, 16, 5, stride=4),
        torch.nn.ReLU(),
        torch.nn.AdaptiveAvgPool2d(1),
        torch.nn.Flatten(),
        torch.nn.Linear(16, classes),
    )

"""feedline.torch.DataLoader beside PyTorch's."""

"""IC-Fusion in PyTorch: the network, its data, training and evaluation."""

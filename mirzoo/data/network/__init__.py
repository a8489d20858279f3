"""A study as a network of miRNAs, mRNAs and proteins, for the model and methods of Chu et al."""

from mirzoo.data.network.graph import find_network

__all__ = ["find_network"]

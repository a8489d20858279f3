"""Transitions: arrays and random numbers in, new arrays out."""

"""What the sample table says: which samples to use, and what to adjust for."""

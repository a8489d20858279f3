"""What the sample table says: which samples to use, their times, and what to adjust for."""

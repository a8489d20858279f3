"""A study as a network of miRNAs, mRNAs and proteins, for the model and methods of Chu et al."""

"""Lists of miRNA–gene pairs: predictions with their scores, and validated targets."""

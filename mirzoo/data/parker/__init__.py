"""A study's genes as curves over time, for the model and methods of Parker and Wen."""

"""Whatever refits or scores: the whole analysis, its controls, sensitivity and evaluation."""

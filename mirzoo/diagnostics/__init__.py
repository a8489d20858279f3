"""Whether a fit is sound: the verdict, predictive checks, LOO and power scaling."""

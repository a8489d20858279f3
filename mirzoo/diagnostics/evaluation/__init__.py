"""How good a ranking is: against known targets, held-out samples, gene sets and other fits."""

"""Engines for genes and miRNAs whose levels take normal steps along ordered stages, as in `godsey`."""

"""Matching the names of genes, miRNAs and samples that two tables spell differently."""

"""Quantile regression, solved as the linear program that it is."""

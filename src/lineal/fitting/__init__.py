"""Passes over the data, and the choice of solver."""

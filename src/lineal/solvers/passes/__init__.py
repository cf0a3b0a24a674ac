"""Repeated passes over a source's rows, for the losses that no single summary can minimise."""

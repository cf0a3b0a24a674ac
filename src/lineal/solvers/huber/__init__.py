"""Huber's regression."""

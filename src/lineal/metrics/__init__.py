"""Error metrics."""

"""What one column holds: its cells parsed, and the evidence for its type."""

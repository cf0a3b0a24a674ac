"""What users call: the fits, and the model that they return."""

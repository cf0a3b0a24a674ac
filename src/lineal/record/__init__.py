"""The facts of a fit, and what can be worked out from them: tables, predictions, the file."""

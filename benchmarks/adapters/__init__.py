"""One file a library. Each function prepares for a problem, and gives the call to time."""

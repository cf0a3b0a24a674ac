"""The search for cliffs: where time or memory grows faster than the job needs."""

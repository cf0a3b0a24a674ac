"""The mergeable statistic of the rows."""

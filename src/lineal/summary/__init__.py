"""The mergeable statistic of the rows.

`summary.summarise` makes one from a block, `Summary.merge` joins two, and
`equations.equations` lays one out by the model's terms for a solver.
"""

"""Quantile regression, solved exactly as a linear program. Start reading at `search`.

A "plane" is a fit's coefficients, in the coordinates of `passes`. Each row pushes on the plane with
a "force": its weight times the quantile if it is above, or times the quantile less 1 if below.
The "pull" is the sum of the forces times the rows' coordinates, which is minus the loss's slope.
"""

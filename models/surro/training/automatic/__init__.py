"""The automatic strategy, for a function that is cheap to call.

`policy` decides what is tried when. `pool` holds the points, and `task` what they reveal. `separating`, `growth` and
`batches` are the three ways of making networks, and `judge` keeps the best that they make.
"""

from surro.training.automatic.policy import learn

__all__ = ["learn"]

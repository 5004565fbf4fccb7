"""The automatic strategy, for a function that is cheap to call.

`policy` decides what is tried when. `pool` holds the points, `task` what they reveal, `growth` and `separating` are
the two ways of making networks, and `judge` keeps the best of them.
"""

from surro.training.automatic.policy import learn

__all__ = ["learn"]

"""The one way in which the planner's inner loops are compiled."""

from son_core import compiled as numba_cache

# Everything that speeds up arithmetic, short of assuming that there is no NaN or infinity.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
compiled = numba_cache.compiled(fastmath=_FAST_MATH, error_model="numpy")

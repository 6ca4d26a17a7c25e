"""The arithmetic of a row's hash, in either back end."""

from typing import Any

import numpy as np

# Added to unit vectors to round off their last bits, so that multiples of a row hash alike.
DIRECTION_OFFSET = 6144.0
# The multipliers of the SplitMix64 generator's finaliser.
MIX_1, MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def mix(bits: Any) -> Any:
    """Return the SplitMix64 hash of each uint64, in an array or in a kernel's SIMD lanes."""
    bits = (bits ^ (bits >> np.uint64(30))) * MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * MIX_2
    return bits ^ (bits >> np.uint64(31))

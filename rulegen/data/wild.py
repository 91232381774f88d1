"""Values of a numeric target that are probably mistakes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.model.values import spelling

_FEW_ROWS = 5
_WILD, _FEWEST_COMPARED = 10, 20
_TAIL_ROWS, _UNUSUAL_JUMP = 10, 5


def find_wild(values: NDArray[Any]) -> NDArray[Any]:
    """The places of a few values that lie ten times as far from the median as any other.

    Five or more may be a pattern that a rule can explain, and a heavy tail has such jumps of its
    own. A code such as 9999 is wild even so.
    """
    known = np.flatnonzero(~np.isnan(values))
    distances = np.abs(values[known] / 2 - np.median(values[known] / 2))  # so as not to overflow
    if np.count_nonzero(distances) < _FEWEST_COMPARED:
        return known[:0]
    most = min(max(len(known) // 50, 1), int(np.count_nonzero(distances)) // 5)
    n_tail = min(_TAIL_ROWS, int(np.count_nonzero(distances)) // 4)
    furthest = np.argpartition(-distances, most + n_tail)[: most + n_tail + 1]
    furthest = furthest[np.argsort(-distances[furthest], kind="stable")]
    logs = np.log(distances[furthest])
    jumps = -np.diff(logs[: most + 1])
    for gap in np.flatnonzero(jumps > np.log(_WILD))[::-1]:
        wild = np.sort(known[furthest[: gap + 1]])
        digits = {digit for value in values[wild].tolist() for digit in spelling(abs(value))}
        tail = logs[gap + 1 : gap + 2 + n_tail]
        usual_jump = np.mean(tail[:-1] - tail[-1])  # from the second largest value (Hill, 1975)
        is_beyond_tail = jumps[gap] > _UNUSUAL_JUMP * usual_jump
        if (len(wild) < _FEW_ROWS and is_beyond_tail) or digits <= {"9", "."}:
            return wild
    return known[:0]

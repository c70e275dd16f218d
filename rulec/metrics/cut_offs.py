"""What a score would approve at each cut-off."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.metrics.losses import ratio
from rulec.results import CutOff

_APPROVED_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 1.0)
# A score, and whether a row with just that score is approved.
Cut = tuple[float, bool]


def cut_off_table(
    scores: NDArray[np.float64], bad: NDArray[np.float64], good: NDArray[np.float64], own: Sequence[Cut], *, rises: bool
) -> list[CutOff]:
    """Strictest first. `scores` are distinct and sorted, and have the weights `bad` and `good`.

    `own` are the model's cut-offs, and `rises` says that higher scores are safer.
    """
    sign = -1 if rises else 1
    keys, bads, rows = sign * scores[::sign], np.cumsum(bad[::sign]), np.cumsum((bad + good)[::sign])
    # Equal scores are approved together, so each share is met only as nearly as they allow.
    nearest = {int(np.abs(rows / rows[-1] - share).argmin()) + 1 for share in _APPROVED_SHARES}
    stated = [(int(np.searchsorted(keys, sign * at, "right" if held else "left")), at, held, True) for at, held in own]
    others = [(count, sign * float(keys[count - 1]), True, False) for count in nearest - {each[0] for each in stated}]
    table: list[CutOff] = []
    for count, score, held, is_own in sorted({*stated, *others}, key=lambda cut: (cut[0], sign * cut[1])):
        approved, lost = (float(each[count - 1]) if count else 0.0 for each in (rows, bads))
        table.append(
            {
                "operator": (">" if rises else "<") + ("=" if held else ""),
                "score": score,
                "in_use": is_own,
                "approved": approved / float(rows[-1]),
                "rate": ratio(lost, approved),
                "refused_rate": ratio(bads[-1] - lost, rows[-1] - approved),
                "caught": ratio(bads[-1] - lost, bads[-1]),
            }
        )
    return table

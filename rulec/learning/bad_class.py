"""Which of two classes is the bad one, where the user did not say."""

import re

import numpy as np

from rulec.data.dataset import RARE_SHARE, Dataset
from rulec.errors import RulecError, quoted, shortened
from rulec.ir.outputs import label_text
from rulec.learning.screening import name_words

_BAD = re.compile(
    r"bads?|default\w*|delinq\w*|arrears|late|overdue|unpaid|charged?|chargeoff|chargeback|written|writeoff|bankrupt\w*"
    r"|fraud\w*|spam|suspicious|churn\w*|attrit\w*|exited|cancel\w*|lapsed?|lost|fail\w*|faulty|defect\w*"
    r"|reject\w*|declined?|denied|refused|died|dead|death|deceased|malignant|sick|diseased?|abnormal|readmit\w*"
)
_GOOD = re.compile(
    r"goods?|ok|paid|repaid|current|performing|solvent|creditworthy|legit\w*|genuine|valid|safe|ham|normal"
    r"|approv\w*|accept\w*|granted|pass|passed|success\w*|retained|stayed|renewed|surviv\w*|alive|healthy|benign"
)
_NEGATIONS = {"no", "non", "not", "never"}
_ANSWERS = dict.fromkeys(["yes", "y", "true", "t", "1"], 1) | dict.fromkeys(["no", "n", "false", "f", "0"], -1)


def likely_positive(dataset: Dataset) -> int:
    """The rarer by weight. Weights may only be there to balance the classes, so a name can speak for the fewer rows."""
    by_rows = int(np.bincount(dataset.y, minlength=2).argmin())
    return by_rows if dataset.weights is not None and _badness(dataset, by_rows) > 0 else dataset.positive_class


def require_bad_class(dataset: Dataset, option: str) -> None:
    """A wrong guess would turn every decision upside down, so only a rare class with no good name is taken for bad."""
    at, totals = dataset.positive_class, np.bincount(dataset.y, dataset.weights, 2)
    if dataset.is_positive_stated or not totals.all():
        return
    share, badness = totals[at] / totals.sum(), _badness(dataset, at)
    if badness > 0 and share <= 0.5:
        return
    name, other = (label_text(dataset.classes[each]) for each in (at, 1 - at))
    # With no word on what it answers, a rare "no" is as likely to be the good outcome.
    if badness < 0 or (not badness and _ANSWERS.get(name.lower()) == -1):
        why = f"{quoted(name)} is the rarer, but its name does not sound bad"
    elif share >= RARE_SHARE:
        why = f"{quoted(name)} is not rare: it has {share:.0%} of the {'rows' if dataset.weights is None else 'weight'}"
    else:
        return
    raise RulecError(
        f"{option} needs to know which class of {quoted(dataset.target)} is the bad one. {why}. "
        f"Pass --positive with the bad class, {shortened(other)} or {shortened(name)}."
    )


def _badness(dataset: Dataset, at: int) -> int:
    """Above 0 if the names say that this class is the bad one, and below 0 if they say that the other is."""

    def of(index: int) -> int:
        text = label_text(dataset.classes[index])
        answer = _ANSWERS.get(text.lower())
        return answer * _tone(dataset.target) if answer else _tone(text)

    return of(at) - of(1 - at)


def _tone(name: str) -> int:
    """1 for a name such as `is_fraud` or `not paid`, -1 for `repaid`, and 0 for `status` or `good_bad`."""
    words = name_words(name)
    tone = any(map(_BAD.fullmatch, words)) - any(map(_GOOD.fullmatch, words))
    return -tone if _NEGATIONS.intersection(words) else tone

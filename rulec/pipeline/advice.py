"""Notices about a learned list that would disappoint, each with the option that helps."""

import numpy as np

from rulec.errors import counted, notify
from rulec.ir.outputs import label_text
from rulec.ir.rules import RuleList
from rulec.pipeline.lesson import Lesson
from rulec.pipeline.options import LearnOptions
from rulec.pipeline.screening import giveaways

_MOST_NAMED = 5


def advise(model: RuleList, lesson: Lesson, options: LearnOptions) -> None:
    for name in giveaways(lesson.table, lesson.labels):
        notify(
            f"{name!r} alone gives {lesson.target!r} away. If it is known only after the fact, "
            f"leave it out with --ignore '{name}'."
        )
    classes, answer = lesson.labels.classes, label_text(model.otherwise.label)
    if len(classes) == 1:
        notify(f"Every row's {lesson.target!r} is {answer!r}, so there is nothing to learn. Check --target.")
    elif not lesson.table.columns:
        notify(f"No input column is left, so the list always answers {answer!r}.")
    elif not model.rules:
        notify(f"No rule is worth keeping, so the list always answers {answer!r}. {_remedies(options)}")
    elif unused := set(classes) - {outcome.label for outcome in model.outcomes}:
        counts = np.bincount(lesson.labels.codes)
        named = [
            f"{label_text(label)!r} ({counted(counts[at], 'row')})"
            for at, label in enumerate(classes)
            if label in unused
        ]
        more = f" and {len(named) - _MOST_NAMED} more" if len(named) > _MOST_NAMED else ""
        notify(f"The list never predicts {', '.join(named[:_MOST_NAMED])}{more}. {_remedies(options)}")


def _remedies(options: LearnOptions) -> str:
    remedies = ["--error-cost" if options.class_weight else "--class-weight balanced or --error-cost"]
    remedies[0] += " to make a rare class count for more"
    if options.max_rules or options.max_conditions:
        remedies.append("a higher --max-rules or --max-conditions")
    elif options.method == "pooled":
        remedies.append(f"--simplicity {(options.simplicity or 1) / 4:g} to admit weaker rules")
    elif options.estimate == "validation":
        remedies.append("--estimate pessimistic to grow on every row")
    return f"Try {', or '.join(remedies)}."

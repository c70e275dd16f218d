"""What feeds what, laid out in columns from the inputs to the outputs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from rulec.ir.formulas import names_in
from rulec.ir.policy import Policy, ValueList
from rulec.ir.steps import Decision, Requirement, Step, Use, columns_written, names_read, outputs_of

# More could not be read.
_MOST_BOXES = 200
# Stands for all the requirements. No name is empty.
REQUIREMENTS = ""
# A column is as wide as its longest name needs, within these bounds.
_LEAST_WIDTH, _MOST_WIDTH, _LETTER, _PADDING, _BETWEEN = 120, 230, 7.4, 20, 7
# The gaps between columns share what the boxes leave of this width.
_ROOM, _LEAST_GAP, _MOST_GAP = 880, 44, 150
_INPUT_HEIGHT, _STEP_HEIGHT, _LANE_HEIGHT = 24, 42, 8


@dataclass(eq=False)
class _Box:
    """A value or, with no height to speak of, the lane by which lines to one pass a column."""

    name: str
    height: int
    sources: list["_Box"] = field(default_factory=list)
    # Of its middle.
    y: float = 0.0


def feeders(policy: Policy) -> dict[str, list[str]]:
    """By step, the inputs and the steps that it reads. The requirements come last, as one."""
    owners: dict[str, str] = {}
    found: dict[str, list[str]] = {}
    required: list[str] = []
    for step in (part for part in policy.parts if not isinstance(part, ValueList)):
        read = [owners.get(name, name) for name in _names_behind(step, policy)]
        if isinstance(step, Requirement):
            required += read
        else:
            found[step.name] = list(dict.fromkeys(read))
            owners |= {column.name: step.name for column in columns_written(step)}
    return found | ({REQUIREMENTS: list(dict.fromkeys(required))} if required else {})


def _names_behind(step: Step, policy: Policy) -> Iterable[str]:
    for name in dict.fromkeys(names_read(step)):
        yield from names_in(policy.inline_formulas[name]) if name in policy.inline_formulas else (name,)


def picture(policy: Policy, name_of: Callable[[str], str]) -> dict[str, Any] | None:
    fed = feeders(policy)
    if not fed or len(fed) + len(policy.used_inputs) > _MOST_BOXES:
        return None
    columns = _columns([each.name for each in policy.used_inputs], fed)
    for _ in range(4):
        _untangle(columns)
    columns = list(filter(None, columns))
    top = min(box.y - box.height / 2 for column in columns for box in column) - 2
    steps = {step.name: step for step in policy.steps if not isinstance(step, Requirement)}
    names = {name: step.names if isinstance(step, Decision) else (name,) for name, step in steps.items()}
    labels = {each.name: name_of(each.name) for each in policy.used_inputs} | {REQUIREMENTS: "requirements"}
    labels |= {name: ", ".join(map(name_of, own)) for name, own in names.items()}
    widths = [_width([labels[box.name] for box in column if box.height != _LANE_HEIGHT]) for column in columns]
    gap = min(max((_ROOM - sum(widths)) // max(len(columns) - 1, 1), _LEAST_GAP), _MOST_GAP)
    boxes, lines = [], []
    for at, (column, width) in enumerate(zip(columns, widths, strict=True)):
        x = 2 + sum(widths[:at]) + at * gap
        for box in column:
            y, is_lane = round(box.y - top), box.height == _LANE_HEIGHT
            for source in box.sources:
                bend = f"M{x - gap} {round(source.y - top)}H{x - gap + 2}C{x - gap // 2} {round(source.y - top)} "
                path = f"{bend}{x - gap // 2} {y} {x - 6} {y}H{x + width if is_lane else x - 1}"
                lines.append({"path": path, "to": box.name, "ends": not is_lane})
            if not is_lane:
                step = steps.get(box.name)
                kind = "input" if box.name not in fed else "output" if step and outputs_of(step) else "value"
                own = names.get(box.name, (box.name,))
                kind = "main" if policy.main in own else kind
                box_at = {"x": x, "y": y - box.height // 2, "width": width, "height": box.height}
                shows = [column.name for _, column in step.results] if isinstance(step, Use) else own
                boxes.append({"name": box.name, "label": labels[box.name], "shows": shows, "kind": kind, **box_at})
    height = max(box.y + box.height / 2 for column in columns for box in column) - top + 2
    return {"boxes": boxes, "lines": lines, "width": x + width + 2, "height": round(height)}


def _width(labels: list[str]) -> int:
    return min(max(round(max(map(len, labels), default=0) * _LETTER) + _PADDING, _LEAST_WIDTH), _MOST_WIDTH)


def _columns(inputs: Iterable[str], fed: Mapping[str, list[str]]) -> list[list[_Box]]:
    """Each step is just right of all that it reads. Lines to it from further left join in one lane."""
    columns = [[_Box(name, _INPUT_HEIGHT) for name in inputs]]
    places = {box.name: (0, box) for box in columns[0]}
    for name, sources in fed.items():
        reached = [places[each] for each in sources]
        last, lane = max((at for at, _ in reached), default=0) + 1, list[_Box]()
        columns += [[] for _ in range(last + 1 - len(columns))]
        for at in range(min((at for at, _ in reached), default=0) + 1, last + 1):
            before = [*lane, *(box for place, box in reached if place == at - 1)]
            lane = [_Box(name, _STEP_HEIGHT if at == last else _LANE_HEIGHT, before)]
            columns[at] += lane
        places[name] = last, lane[0]
    _stack(columns[0], dict.fromkeys(columns[0], 0.0))
    return columns


def _untangle(columns: list[list[_Box]]) -> None:
    """Puts the inputs level with what they feed, and then each box level with what feeds it."""
    targets = {box: [each.y for each in columns[1] if box in each.sources] for box in columns[0]}
    columns[0].sort(key=lambda box: fmean(targets[box]))
    _stack(columns[0], dict.fromkeys(columns[0], 0.0))
    for column in columns[1:]:
        wanted = {box: fmean([each.y for each in box.sources] or [0.0]) for box in column}
        column.sort(key=wanted.__getitem__)
        _stack(column, wanted)


def _stack(column: list[_Box], wanted: Mapping[_Box, float]) -> None:
    """In order and apart, and on average where they want to be."""
    bottom = float("-inf")
    for box in column:
        box.y = max(wanted[box], bottom + _BETWEEN + box.height / 2)
        bottom = box.y + box.height / 2
    excess = fmean([box.y - wanted[box] for box in column] or [0.0])
    for box in column:
        box.y -= excess

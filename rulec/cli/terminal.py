"""Where results, tables, notices and progress go. Users' text is shown as text, never as markup or escape codes."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LINES = 3


def harmless(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def say(message: str) -> None:
    print(harmless(message), file=sys.stderr)


def show(text: str) -> None:
    print(harmless(text))


def show_json(report: Mapping[str, Any]) -> None:
    print(json.dumps(report, indent=2))


def show_warning(said: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    """Once, though a column may be read for several purposes."""
    if str(message) not in said:
        said.add(str(message))
        say(f"notice: {message}")


def aligned(lines: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{heading:<9} {text}" for heading, text in lines)


def number(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str | int]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(harmless(name), justify="right" if at else "left") for at, name in enumerate(headings)]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*(harmless(cell) if isinstance(cell, str) else f"{cell:,}" for cell in row))
    print()
    # Wide enough that no number is ever cut short to fit.
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)


@contextmanager
def destination(path: str | None) -> Iterator[BinaryIO]:
    """The file, replaced only on success, or else standard output."""
    if path is None or path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    from rulec.files import replacing

    with replacing(path) as stream:
        yield stream


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner that names the stage in a terminal. A log gets a line for a stage only once the work is long."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("") as status:
            yield lambda stage: status.update(Text(harmless(stage)))
        return
    due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def log(stage: str) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            say(f"{stage}...")

    yield log

"""Models in files: a rule list as a rule file, any other as JSON. A file is known by its content, not its name."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from rulec.decoding import decode
from rulec.dsl.printer import print_rules
from rulec.errors import RulecError
from rulec.files import FilePath, is_stream, refuse_url, same_file
from rulec.ir.policy import Policy
from rulec.limits import MAX_MODEL_FILE_BYTES, MAX_RULE_FILE_BYTES, MAX_USE_DEPTH, MAX_USES

if TYPE_CHECKING:
    from rulec.dsl.using import Opener
    from rulec.ir.models import AnyModel


def read_model_file(path: FilePath) -> bytes | str:
    """The bytes of a model.json, or the text of a rule file."""
    content = file_content(path)
    return content if _is_json(content) else decode(content, str(path))


def parse_model_file(content: bytes | str, origin: str, opener: Opener | None = None) -> AnyModel:
    """With no `opener`, `origin` is the path of the file, beside which are those that it uses."""
    if isinstance(content, bytes):
        from rulec.ir.models import parse_model

        return parse_model(content, origin)
    if content.startswith(("tree\nversion=", "tree\r\nversion=")):
        raise RulecError(f"{origin} is a LightGBM model. Convert it with rulec import.")
    from rulec.dsl.parser import parse_rules

    return parse_rules(content, origin, opener or opener_in(Path(origin).parent))


def opener_in(folder: FilePath, note: Callable[[Path], object] = id) -> Opener:
    """Finds the files that a rule file in this folder uses. `note` is told of each before it is looked for."""
    return partial(_used_model, Path(folder), (), count(1), note)


def _used_model(
    folder: Path, callers: tuple[Path, ...], uses: Iterator[int], note: Callable[[Path], object], name: str
) -> AnyModel:
    note(path := folder / name)
    try:
        real = path.resolve()
    except (OSError, RuntimeError, ValueError):
        raise RulecError("This is no path that can be followed.") from None
    if PureWindowsPath(name).anchor or "\\" in name or not real.is_relative_to(folder.resolve()):
        raise RulecError("A used file is in the folder of the file that uses it, or below. Write its path with /.")
    if real in callers:
        raise RulecError(f"{name} uses itself, directly or through other files.")
    if next(uses) > MAX_USES or len(callers) >= MAX_USE_DEPTH:
        raise RulecError(f"A file may lead to at most {MAX_USES} `use` lines, at most {MAX_USE_DEPTH} deep.")
    if not real.is_file():
        raise RulecError(f"There is no file {path}.")
    opener = partial(_used_model, path.parent, (*callers, real), uses, note)
    return parse_model_file(read_model_file(path), str(path), opener)


def used_files(model: AnyModel, folder: FilePath) -> list[Path]:
    """All that a model in this folder uses, directly or not."""
    uses = model.uses if isinstance(model, Policy) else ()
    paths = [(Path(folder, use.file), use.model) for use in uses]
    return [each for path, used in paths for each in (path, *used_files(used, path.parent))]


def require_uses_beside(model: AnyModel, path: FilePath) -> None:
    """Saved there, it must find the models that it uses now."""
    if not isinstance(model, Policy) or not model.uses or is_stream(path):
        return
    folder = Path(path).parent
    if any(same_file(path, each) for each in used_files(model, folder)):
        raise RulecError(f"The rules use {path}, so they cannot take its place. Choose another name.")
    for use in model.uses:
        with suppress(RulecError):
            if opener_in(folder)(use.file).fingerprint == use.fingerprint:
                continue
        raise RulecError(
            f"The rules use {use.file}, and {folder / use.file} is not that model. "
            "Copy it there first, or write the rules to the folder that has it."
        )


def as_model_file(text: str, origin: str) -> bytes | str:
    """Text in the form that `read_model_file` would give it, and within the same limit."""
    content = text.encode(errors="surrogatepass")
    if not _is_json(content) and len(content) > MAX_RULE_FILE_BYTES:
        raise _too_large(origin)
    return content if _is_json(content) else text


def read_rule_text(path: FilePath) -> str:
    if isinstance(content := read_model_file(path), bytes):
        raise RulecError(f"{path} is a saved model, and this command needs a rule file. Make one with rulec rules.")
    return content


def model_pieces(model: AnyModel, reserved: int = 0, like: str | None = None) -> Iterator[bytes]:
    """Its file's content, which must leave `reserved` bytes of the limit free."""
    pieces, limit = _pieces_and_limit(model, like)
    room = limit - reserved
    for piece in map(str.encode, pieces):
        if (room := room - len(piece)) < 0:
            raise RulecError(
                f"The file would pass the limit of {limit // 2**20:,} MB, and could not be opened again. "
                "Make a smaller model, as with --min-leaf or --max-depth."
            )
        yield piece


def model_text(model: AnyModel, like: str | None = None) -> str:
    return "".join(_pieces_and_limit(model, like)[0])


def _pieces_and_limit(model: AnyModel, like: str | None) -> tuple[Iterable[str], int]:
    """`like` is the rule file that the model came from, whose version it keeps."""
    if isinstance(model, Policy):
        from rulec.dsl.round_trip import text_like

        return [print_rules(model) if like is None else text_like(model, like)], MAX_RULE_FILE_BYTES
    return model.json_pieces(), MAX_MODEL_FILE_BYTES


def _too_large(origin: FilePath) -> RulecError:
    return RulecError(f"{origin} is larger than the limit for a rule file, {MAX_RULE_FILE_BYTES // 2**20} MB.")


def file_content(path: FilePath, is_model: bool = False) -> bytes:
    """Within the limit for a rule file, unless it is JSON or is known to be a model."""
    refuse_url(path)
    try:
        with Path(path).open("rb") as stream:
            content = stream.read(MAX_RULE_FILE_BYTES + 1)
            if len(content) <= MAX_RULE_FILE_BYTES:
                return content
            if not is_model and not _is_json(content):
                raise _too_large(path)
            if Path(path).stat().st_size > MAX_MODEL_FILE_BYTES:
                raise RulecError(f"{path} is larger than the limit for a model, {MAX_MODEL_FILE_BYTES // 2**30} GB.")
            return content + stream.read()
    except OSError as error:
        raise RulecError(f"Cannot read {path}: {error.strerror}.") from error


def _is_json(content: bytes) -> bool:
    return content[:4096].decode(json.detect_encoding(content), "ignore").lstrip().startswith("{")

"""Models in files: a rule list as a rule file, any other as JSON. A file is known by its content, not its name."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from rulec.dsl.printer import print_rules
from rulec.errors import RulecError
from rulec.files import FilePath, decode
from rulec.ir.rules import RuleList
from rulec.limits import MAX_MODEL_FILE_BYTES, MAX_RULE_FILE_BYTES

if TYPE_CHECKING:
    from rulec.ir.models import AnyModel


def read_model(path: FilePath) -> AnyModel:
    content = _content(path)
    if _is_json(content):
        from rulec.ir.models import parse_model

        return parse_model(content, str(path))
    return _parsed(decode(content, str(path)), path)


def read_rules(path: FilePath) -> RuleList:
    return _parsed(read_rule_text(path), path)


def read_rule_text(path: FilePath) -> str:
    content = _content(path)
    if _is_json(content):
        raise RulecError(f"{path} is a saved model, and this command needs a rule file. Make one with rulec rules.")
    return decode(content, str(path))


def write_model(stream: BinaryIO, model: AnyModel) -> None:
    pieces, limit = (
        ([print_rules(model)], MAX_RULE_FILE_BYTES)
        if isinstance(model, RuleList)
        else (model.json_pieces(), MAX_MODEL_FILE_BYTES)
    )
    room = limit
    for piece in map(str.encode, pieces):
        if (room := room - len(piece)) < 0:
            raise RulecError(
                f"The file would pass the limit of {limit // 2**20:,} MB, and could not be opened again. "
                "Make a smaller model, as with --min-leaf or --max-depth."
            )
        stream.write(piece)


def model_text(model: AnyModel) -> str:
    return print_rules(model) if isinstance(model, RuleList) else "".join(model.json_pieces())


def _content(path: FilePath) -> bytes:
    try:
        with Path(path).open("rb") as stream:
            content = stream.read(MAX_RULE_FILE_BYTES + 1)
            if len(content) <= MAX_RULE_FILE_BYTES:
                return content
            if not _is_json(content):
                raise RulecError(f"{path} is larger than the limit for a rule file, {MAX_RULE_FILE_BYTES // 2**20} MB.")
            if Path(path).stat().st_size > MAX_MODEL_FILE_BYTES:
                raise RulecError(f"{path} is larger than the limit for a model, {MAX_MODEL_FILE_BYTES // 2**30} GB.")
            return content + stream.read()
    except OSError as error:
        raise RulecError(f"Cannot read {path}: {error.strerror}.") from error


def _is_json(content: bytes) -> bool:
    return content[:4096].decode(json.detect_encoding(content), "ignore").lstrip().startswith("{")


def _parsed(text: str, path: FilePath) -> RuleList:
    from rulec.dsl.parser import parse_rules

    return parse_rules(text, str(path))

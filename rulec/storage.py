"""Models in files: a rule list as a rule file, any other as JSON. A file is known by its content, not its name."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from rulec.dsl.printer import print_rules
from rulec.errors import RulecError
from rulec.files import FilePath
from rulec.ir.rules import RuleList
from rulec.limits import MAX_MODEL_FILE_BYTES, MAX_RULE_FILE_BYTES

if TYPE_CHECKING:
    from rulec.ir.models import AnyModel

_JSON = re.compile(rb"(?:\xef\xbb\xbf)?(?=\s*\{)")


def read_model(path: FilePath) -> AnyModel:
    try:
        with Path(path).open("rb") as stream:
            content = stream.read(MAX_RULE_FILE_BYTES + 1)
            if opening := _JSON.match(content):
                if Path(path).stat().st_size > MAX_MODEL_FILE_BYTES:
                    raise RulecError(
                        f"{path} is larger than the limit for a model, {MAX_MODEL_FILE_BYTES // 2**30} GB."
                    )
                content = content[opening.end() :] + stream.read()
    except OSError as error:
        raise RulecError(f"Cannot read {path}: {error.strerror}.") from error
    if opening:
        from rulec.ir.models import parse_model

        return parse_model(content, str(path))
    from rulec.dsl.parser import parse_rule_file

    return parse_rule_file(content, str(path))


def write_model(stream: BinaryIO, model: AnyModel) -> None:
    for piece in [print_rules(model)] if isinstance(model, RuleList) else model.json_pieces():
        stream.write(piece.encode())


def model_text(model: AnyModel) -> str:
    return print_rules(model) if isinstance(model, RuleList) else "".join(model.json_pieces())

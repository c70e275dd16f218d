"""The Language Server Protocol over standard input and output."""

import logging
import re
import sys
from bisect import bisect_right
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from rulec.analysis.check import check_rules
from rulec.analysis.diagnostics import Diagnostic, line_starts
from rulec.analysis.solver import BUDGET
from rulec.dsl.errors import LINE_END, FaultyFile
from rulec.dsl.parser import parse_rules
from rulec.dsl.round_trip import round_trip_text
from rulec.dsl.using import Opener, no_folder
from rulec.errors import RulecError
from rulec.ir.syntax import Span
from rulec.lsp.renaming import renamed
from rulec.lsp.symbols import Symbols
from rulec.lsp.used_models import UsedModels
from rulec.storage import read_rule_text

# While the author types, the search gets less effort than when a file is opened or saved.
_TYPING_BUDGET = 1_000_000
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


class _OneLine(logging.Formatter):
    """pygls logs a traceback for such ordinary events as an editor that has gone, or a file that is not there."""

    def format(self, record: logging.LogRecord) -> str:
        return record.getMessage() + (f": {record.exc_info[1]}" if record.exc_info else "")


class _Server(LanguageServer):
    def start_io(self, stdin: BinaryIO | None = None, stdout: BinaryIO | None = None) -> None:
        log = logging.StreamHandler()
        log.setFormatter(_OneLine())
        # It warns of every request that is cancelled after its answer.
        log.setLevel(logging.ERROR)
        logging.getLogger().addHandler(log)
        # pygls closes its output on `exit`, and the process has yet to flush its own.
        with open(sys.stdout.fileno(), "wb", closefd=False) as own:
            super().start_io(stdin, stdout or own)


server = _Server("rulec", version("rulec"), text_document_sync_kind=types.TextDocumentSyncKind.Full)
# By the URI of an open file.
_used: dict[str, UsedModels] = {}


class _Document:
    """Converts between offsets and the editor's positions, whose columns may count UTF-16 units."""

    def __init__(self, uri: str, saved: str | None = None) -> None:
        """`saved` is the text of a file that the editor may not have open."""
        document = server.workspace.get_text_document(uri)
        self.text = document.source if saved is None or uri in server.workspace.text_documents else saved
        self.opener: Opener = _used.get(uri, no_folder)
        self._codec = document.position_codec
        self._starts = line_starts(self.text)
        self._lines = LINE_END.split(self.text)

    def offset(self, position: types.Position) -> int:
        line = min(position.line, len(self._lines) - 1)
        text, column, units = self._lines[line], 0, 0
        while column < len(text) and units < position.character:
            units, column = units + self._codec.client_num_units(text[column]), column + 1
        return self._starts[line] + column

    def range(self, span: Span) -> types.Range:
        return types.Range(*map(self._position, span))

    def _position(self, offset: int) -> types.Position:
        line = bisect_right(self._starts, offset) - 1
        return types.Position(line, self._codec.client_num_units(self.text[self._starts[line] : offset]))


def _publish(uri: str, *, is_typing: bool) -> None:
    document = _Document(uri)
    try:
        model = parse_rules(document.text, opener=document.opener)
    except FaultyFile as faulty:
        faults = list(map(Diagnostic.of_mistake, faulty.errors))
    else:
        faults = check_rules(model, document.text, budget=_TYPING_BUDGET if is_typing else BUDGET)
    diagnostics = [
        types.Diagnostic(
            document.range(fault.span),
            f"{fault.message} {fault.hint}".rstrip(),
            _SEVERITIES[fault.severity],
            fault.code,
            source="rulec",
        )
        for fault in faults
        if not (is_typing and fault.code == "undecided")
    ]
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics))


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: types.DidOpenTextDocumentParams) -> None:
    if (uri := params.text_document.uri).startswith("file:"):
        _used[uri] = UsedModels(Path(server.workspace.get_text_document(uri).path).parent)
    _publish(uri, is_typing=False)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _saved(params: types.DidSaveTextDocumentParams) -> None:
    _publish(params.text_document.uri, is_typing=False)
    # They may use the file that was saved.
    for uri in (uri for uri in _used if uri != params.text_document.uri and Symbols(_Document(uri).text).files):
        _publish(uri, is_typing=False)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: types.DidChangeTextDocumentParams) -> None:
    _publish(params.text_document.uri, is_typing=True)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    _used.pop(params.text_document.uri, None)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def _formatted(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    document = _Document(params.text_document.uri)
    try:
        text = round_trip_text(parse_rules(document.text, opener=document.opener), like=document.text)
    except RulecError:
        # The mistakes are on the screen already.
        return []
    return [] if text == document.text else [types.TextEdit(document.range(Span(0, len(document.text))), text)]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    document = _Document(params.text_document.uri)
    if not (symbol := Symbols(document.text, document.opener).at(document.offset(params.position))):
        return None
    gives = (
        [f"# one of {', '.join(symbol.values)}"]
        if symbol.values and (symbol.used or symbol.definition.endswith(":"))
        else []
    )
    code = "\n".join([*(f"#{line}" for line in symbol.comments), symbol.definition, *gives])
    # Longer than any run of backticks inside, so that the author's text stays text.
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, f"{fence}rulec\n{code}\n{fence}"))


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(params: types.DefinitionParams) -> types.Location | None:
    document = _Document(uri := params.text_document.uri)
    if not (symbol := Symbols(document.text, document.opener).at(document.offset(params.position))):
        return None
    if symbol.used:
        path = _used[uri].folder / symbol.used[0]
        # A model.json has no line to show, so the `use` line stands for it.
        with suppress(RulecError):
            used = _Document(path.as_uri(), read_rule_text(path))
            own = Symbols(used.text).by_name.get(symbol.used[1])
            return types.Location(path.as_uri(), used.range(own.span if own else Span(0, 0)))
    return types.Location(uri, document.range(symbol.span))


@server.feature(types.TEXT_DOCUMENT_RENAME)
def _rename(params: types.RenameParams) -> types.WorkspaceEdit:
    document = _Document(uri := params.text_document.uri)
    try:
        edits = renamed(document.text, document.offset(params.position), params.new_name, document.opener)
    except RulecError as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from None
    return types.WorkspaceEdit({uri: [types.TextEdit(document.range(span), text) for span, text in edits]})


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=['"', "`", "."]))
def _completions(params: types.CompletionParams) -> list[types.CompletionItem]:
    document, kinds = _Document(params.text_document.uri), types.CompletionItemKind
    found = Symbols(document.text, document.opener).completions(document.offset(params.position))
    groups = ((found.values, kinds.EnumMember), (found.names, kinds.Variable), (found.words, kinds.Keyword))
    offers, place = [(label, kind) for labels, kind in groups for label in labels], document.range(found.span)
    # An editor keeps the offers that match what is typed, and that may lack the quote or backtick that they need.
    quote = found.quote
    return [
        types.CompletionItem(
            label,
            kind=kind,
            sort_text=f"{at:06}",
            filter_text=quote + label.strip('`"') + quote,
            text_edit=types.TextEdit(place, label),
        )
        for at, (label, kind) in enumerate(offers)
    ]

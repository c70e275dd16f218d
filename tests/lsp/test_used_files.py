"""Paths and used models in the editor."""

import asyncio
import sys

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.client import LanguageClient

from rulec.errors import RulecError
from rulec.lsp.renaming import renamed
from rulec.lsp.symbols import Symbols
from rulec.lsp.used_models import UsedModels
from tests.backends.test_expressions import CARD
from tests.lsp.test_server import place

TEXT = """rulec 3
input loan.age: number
input loan.kind: one of "car", "home"
input grade: text
use "card.dsl" as card with age = loan.age
let age = (loan.age) ?? 0
require age: age > 1
collect all check.name, check.team:
    rule age: if card.points < age and loan.kind = "car" then "age", probability(card, "yes")
test age: given loan.age = 30, grade = "a" expect age = 30, check.name = ()
"""


@pytest.fixture
def opener(tmp_path):
    (tmp_path / "card.dsl").write_text(CARD)
    return UsedModels(tmp_path)


@pytest.mark.parametrize(
    ("typed", "first", "replaced"),
    [
        ('output x = loan.kind = "', ['"car"', '"home"'], '"'),
        ("output x = card.bad = ", ['"yes"', '"no"'], ""),
        ("output x = probability(card, ", ['"no"', '"yes"'], ""),
        ("output x = loan.", ["loan.age", "loan.kind"], "loan."),
        ('use "card.dsl" as c with age = max(1, 2), ', ["age", "grade"], ""),
        ('use "card.dsl" as c with age = max(1, ', ["loan.age", "loan.kind"], ""),
        ("collect ", ["all", "sum"], ""),
    ],
)
def test_completions(opener, typed, first, replaced):
    text = TEXT + typed
    found = Symbols(text, opener).completions(len(text))
    assert ([*found.values, *found.names, *found.words][:2], text[slice(*found.span)]) == (first, replaced)


def after_renaming(opener, before, name):
    text = TEXT
    for (start, end), piece in reversed(renamed(TEXT, TEXT.index(before) + len(before), name, opener)):
        text = text[:start] + piece + text[end:]
    return text


def test_renaming_changes_every_use_and_no_namesake(opener):
    assert after_renaming(opener, "(loan.a", "who.years") == TEXT.replace("loan.age", "who.years")
    assert after_renaming(opener, "all check.n", "check.why") == TEXT.replace("check.name", "check.why")
    wanted = TEXT.replace("as card", "as c").replace("card.points", "c.points").replace("(card,", "(c,")
    assert after_renaming(opener, "if ca", "c") == wanted
    wanted = TEXT
    for old in ("let age", ": age >", "< age", "expect age"):
        wanted = wanted.replace(old, old.replace("age", "`in years`"))
    assert after_renaming(opener, "let a", "in years") == wanted


@pytest.mark.parametrize(
    ("before", "name", "message"),
    [
        ("card.po", "x", "Rename it there"),
        ("input gr", "x", "reads grade by that name"),
        ("let a", "grade", "is taken"),
        ("if ca", "a.b", "would have a mistake"),
        ("rule", "x", "no name here"),
    ],
)
def test_a_renaming_that_would_change_the_meaning_is_refused(opener, before, name, message):
    with pytest.raises(RulecError, match=message):
        after_renaming(opener, before, name)


async def session(folder):
    client, published = LanguageClient("test", "1"), asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    uri, card = (folder / "p.dsl").as_uri(), (folder / "card.dsl").as_uri()
    document, points = types.TextDocumentIdentifier(uri), place(TEXT, "card.po")

    async def errors():
        found = await published.get()
        return found.uri, [
            each.message for each in found.diagnostics if each.severity == types.DiagnosticSeverity.Error
        ]

    await client.start_io(sys.executable, "-m", "rulec", "lsp")
    try:
        await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "rulec", 1, TEXT)))
        assert await errors() == (uri, [])
        assert await client.text_document_formatting_async(
            types.DocumentFormattingParams(document, types.FormattingOptions(4, True))
        )
        hover = await client.text_document_hover_async(types.HoverParams(document, points))
        assert "# From card.dsl.\noutput card.points: number" in hover.contents.value
        found = await client.text_document_definition_async(types.DefinitionParams(document, points))
        assert (found.uri, found.range.start) == (card, place(CARD, "score "))
        edit = await client.text_document_rename_async(types.RenameParams(document, place(TEXT, "let a"), "years"))
        assert [each.new_text for each in edit.changes[uri]] == ["years"] * 4
        with pytest.raises(JsonRpcException, match="Rename it there"):
            await client.text_document_rename_async(types.RenameParams(document, points, "x"))

        (folder / "card.dsl").write_text(CARD.replace("points", "pts"))
        client.text_document_did_save(types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(card)))
        assert await errors() == (card, [])
        assert "card.points is not a value" in (await errors())[1][0]
    finally:
        await client.shutdown_async(None)
        client.exit(None)
        await client.stop()


def test_the_server_follows_a_use_line(opener):
    asyncio.run(asyncio.wait_for(session(opener.folder), 120))

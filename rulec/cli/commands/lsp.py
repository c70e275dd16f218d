"""`rulec lsp`."""

from importlib.util import find_spec

from rulec.errors import RulecError


def lsp() -> None:
    """Serve an editor over standard input and output: faults, formatting, hover, definitions and completion."""
    if find_spec("pygls") is None:
        raise RulecError("The language server needs pygls. Install it with: pip install 'rulec[lsp]'")
    from rulec.lsp.server import server

    server.start_io()

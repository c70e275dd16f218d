"""What `GET /` shows."""

from html import escape

from rulec.api.model import Model

# The page is one file, so it may load nothing, send nothing and stand in no frame.
PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def front_page(model: Model) -> str:
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>rulec</title>\n'
        f"<h1>A {model.kind} model</h1>\n<p>Its fingerprint is {model.fingerprint}.\n"
        f"<p>It decides {escape(', '.join(model.outputs))} from {escape(', '.join(model.inputs))}.\n"
        '<p>Post rows to <code>/decide</code>, as <a href="openapi.json">the OpenAPI document</a> describes.\n'
    )

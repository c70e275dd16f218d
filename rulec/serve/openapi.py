"""The OpenAPI document of one model."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from types import NoneType
from typing import Any

from rulec.backends.output_types import OutputType, nested_types
from rulec.ir.outputs import nested
from rulec.ir.program import Lookup
from rulec.ir.schema import Input
from rulec.ir.steps import Collect, listings_of
from rulec.limits import MAX_REQUEST_BYTES, MAX_REQUEST_DEPTH, MAX_REQUEST_ROWS
from rulec.serve.answers import Answerer
from rulec.serve.problems import allowed_values

Schema = dict[str, Any]

_TEXT = {"type": "string"}
_INPUTS: dict[str, Schema] = {
    "number": {"type": "number"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    # Not `date-time`, which must have an offset.
    "timestamp": {"type": "string", "description": "ISO 8601, with or without an offset."},
}
_OUTPUTS: dict[type, Schema] = {
    bool: _INPUTS["boolean"],
    int: {"type": "integer"},
    float: _INPUTS["number"],
    str: _TEXT,
    date: _INPUTS["date"],
    datetime: {"type": "string", "description": "ISO 8601, with no offset."},
    NoneType: {"type": "null"},
}
_REFUSALS = {
    "400": f"The body is not rows in JSON, repeats a key, or is nested over {MAX_REQUEST_DEPTH} deep.",
    "413": f"The body has over {MAX_REQUEST_BYTES >> 20} MB, or over {MAX_REQUEST_ROWS:,} rows.",
    "503": "The decision could not be logged, or the server is stopping.",
}


def openapi_document(answerer: Answerer, has_token: bool, root: str) -> Schema:
    rows = {"oneOf": [_named("Row"), _array(_named("Row")) | {"maxItems": MAX_REQUEST_ROWS}]}
    replies = {"oneOf": [_named("Decision"), _array({"oneOf": [_named("Decision"), _named("NoDecision")]})]}
    refusals = _REFUSALS | ({"401": "The token is wrong."} if has_token else {"403": "The host is not local."})
    decide = {
        "operationId": "decide",
        "summary": "Decide a row, or each row of an array.",
        "requestBody": _content("Every input has a key. A missing value is null.", rows) | {"required": True},
        "responses": {
            "200": _content("The decision, or for an array a reply to each row, in order.", replies),
            "422": _content("The row gets no decision.", _named("NoDecision")),
            **{status: _content(text, _named("Error")) for status, text in refusals.items()},
        },
    }
    health = {
        "operationId": "health",
        "summary": "Which model is in force, and why a changed file is not.",
        "responses": {"200": _content("The server is up.", _named("Health"))},
    }
    document: Schema = {
        "openapi": "3.1.0",
        "info": {"title": answerer.program.title, "version": answerer.fingerprint},
        "servers": [{"url": root or "/"}],
        "paths": {"/decide": {"post": decide}, "/health": {"get": health}},
        "components": {"schemas": _schemas(answerer)},
    }
    if has_token:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return document


def _schemas(answerer: Answerer) -> Schema:
    program, head = answerer.program, {"id": _TEXT, "fingerprint": _TEXT}
    state = {"fingerprint": _TEXT, "reload_error": _TEXT}
    health = {"status": _listed(_TEXT, ("ok", "degraded")), **state, "log_error": _TEXT}
    return {
        "Row": _row(program.inputs),
        "Outputs": _output(nested_types(program)),
        "Decision": _object(
            head | {"outputs": _named("Outputs"), "reasons": _array(_TEXT), "rules": _object(_rules(answerer))}
        ),
        "NoDecision": _object(head | {"problems": _array(_named("Problem"))}),
        "Problem": _object({"field": _or_null(_TEXT), "problem": _TEXT, "message": _TEXT}),
        "Error": _object({"error": _TEXT}),
        "Health": _object(health | {"shadow": _object(state, ["fingerprint"])}, ["status"]),
    }


def _row(inputs: tuple[Input, ...]) -> Schema:
    columns = {each.name: each for each in inputs}
    # A parent that is itself an input cannot be an object, so its fields go by their whole names.
    paths = {
        each.name: each.path
        for each in inputs
        if each.path and not any(".".join(each.path[:end]) in columns for end in range(1, len(each.path)))
    }
    return _object({key: _input(each) for key, each in nested(columns, paths).items()})


def _input(column: Input | Mapping[str, Any]) -> Schema:
    if isinstance(column, Mapping):
        return _or_null(_object({key: _input(each) for key, each in column.items()}))
    schema = _INPUTS.get(column.type, _TEXT)
    if (allowed := allowed_values(column)) is not None:
        return _or_null(schema | {"enum": list(allowed)})
    return _or_null(schema | ({"examples": list(column.values)} if column.values else {}))


def _output(output: OutputType | Mapping[str, Any]) -> Schema:
    if isinstance(output, Mapping):
        return _object({key: _output(each) for key, each in output.items()})
    schema = _array(_output(output.item)) if output.item else _listed(_OUTPUTS[output.held_as], output.values)
    return _or_null(schema) if output.may_be_missing else schema


def _rules(answerer: Answerer) -> dict[str, Schema]:
    if answerer.steps is None:
        return dict.fromkeys(answerer.model.outputs, _TEXT) if isinstance(answerer.program.output, Lookup) else {}
    schemas = {}
    for name, listing in (pair for step in answerer.steps.steps for pair in listings_of(step).items()):
        rule = _listed(_TEXT, (branch.name for branch in listing.branches))
        schemas[name] = _array(rule) if isinstance(listing, Collect) else rule
    return schemas


def _object(properties: Mapping[str, Schema], required: Iterable[str] | None = None) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required or properties)}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _listed(schema: Schema, values: Iterable[object]) -> Schema:
    return schema | ({"enum": listed} if (listed := list(values)) else {})


def _or_null(schema: Schema) -> Schema:
    return schema | {"type": [schema["type"], "null"]} | ({"enum": [*schema["enum"], None]} if "enum" in schema else {})


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(description: str, schema: Schema) -> Schema:
    return {"description": description, "content": {"application/json": {"schema": schema}}}

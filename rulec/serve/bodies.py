"""A request's body as rows, within the stated limits."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from typing import Any

import jiter
from starlette.exceptions import HTTPException
from starlette.types import Receive

from rulec.errors import shortened
from rulec.limits import MAX_REQUEST_BYTES, MAX_REQUEST_DEPTH, MAX_REQUEST_ROWS

Row = dict[str, Any]

_TOO_LARGE = f"The body is larger than the limit, {MAX_REQUEST_BYTES >> 20} MB."
_TOO_DEEP = f"The body is nested deeper than the limit, {MAX_REQUEST_DEPTH} levels."


async def body_of(headers: Mapping[bytes, bytes], receive: Receive) -> bytes:
    declared = headers.get(b"content-length", b"")
    if declared.isdigit() and float(declared) > MAX_REQUEST_BYTES:
        raise HTTPException(413, _TOO_LARGE)
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "The body is cut short.")
        body += message.get("body", b"")
        if len(body) > MAX_REQUEST_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        if not message.get("more_body"):
            return bytes(body)


def rows_in(body: bytes) -> Row | list[Row]:
    """A key given twice is refused, since a gateway before this server may have read the other value."""
    try:
        given = jiter.from_json(
            body.removeprefix(BOM_UTF8), allow_inf_nan=False, catch_duplicate_keys=True, cache_mode="keys"
        )
    except ValueError as error:
        if str(error).startswith("recursion"):
            raise HTTPException(400, _TOO_DEEP) from error
        advice = " JSON has no NaN or Infinity: for missing, send null." if b"NaN" in body or b"Inf" in body else ""
        raise HTTPException(
            400, f"The body is not valid JSON in UTF-8: {shortened(str(error), 200)}.{advice}"
        ) from error
    if body.count(b"{") + body.count(b"[") > MAX_REQUEST_DEPTH and _is_too_deep(given):
        raise HTTPException(400, _TOO_DEEP)
    if isinstance(given, dict):
        return given
    if not isinstance(given, list):
        raise HTTPException(400, "Send a row as a JSON object, or an array of them.")
    if len(given) > MAX_REQUEST_ROWS:
        raise HTTPException(413, f"The array has {len(given):,} rows, and the limit is {MAX_REQUEST_ROWS:,}.")
    for at, row in enumerate(given):
        if not isinstance(row, dict):
            raise HTTPException(400, f"Each row must be a JSON object, and the one at index {at} is not.")
    return given


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_REQUEST_DEPTH):
        inner = (each for outer in level for each in (outer.values() if type(outer) is dict else outer))
        level = [each for each in inner if type(each) is dict or type(each) is list]
    return bool(level)

"""Who may ask: with a token, whoever has it, and without one, only programs on this machine."""

import os
from base64 import b64decode
from collections.abc import Mapping
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.types import Scope

TOKEN_VARIABLE = "RULEC_TOKEN"


def token_in_force(token: str | None = None) -> bytes:
    """Empty if there is none. A secret that was read from a file often ends in a newline."""
    return os.fsencode(os.environ.get(TOKEN_VARIABLE, "") if token is None else token).strip()


def is_local(host: str | None) -> bool:
    try:
        return ip_address(host or "").is_loopback
    except ValueError:
        return (host or "").lower().removesuffix(".") == "localhost"


def admit(scope: Scope, headers: Mapping[bytes, bytes], token: bytes) -> None:
    """Raises the refusal, if there is one."""
    if token:
        # A browser cannot be told to send a bearer token, but it can ask for a password. It then sends that unasked,
        # even for another site's form, so a password only reads.
        only_reads = scope["method"] in ("GET", "HEAD")
        if not compare_digest(_offered(headers.get(b"authorization", b""), only_reads), token):
            # Chromium asks for nothing if one header names both schemes.
            challenge = 'Basic realm="rulec"' if only_reads else "Bearer"
            raise HTTPException(401, "Send the header Authorization: Bearer TOKEN.", {"WWW-Authenticate": challenge})
        return
    address, port = scope.get("server") or (None, None)
    # A Unix socket has no port.
    if not _stays_local(headers.get(b"host", b""), None if port is None else address):
        raise HTTPException(403, f"Without {TOKEN_VARIABLE}, this server answers only at localhost.")
    # A page of any site can make its reader's browser post to localhost.
    if (origin := headers.get(b"origin")) and origin.partition(b"://")[2] != headers[b"host"]:
        raise HTTPException(403, "This server does not answer the pages of other sites.")


@lru_cache(64)
def _stays_local(host: bytes, address: str | None) -> bool:
    """Another site's name can be made to lead here, and a caller from afar can claim any name."""
    try:
        name = urlsplit(f"//{host.decode()}").hostname
    except ValueError:
        return False
    return b"@" not in host and is_local(name) and (address is None or is_local(address))


def _offered(authorization: bytes, takes_password: bool) -> bytes:
    scheme, _, value = authorization.partition(b" ")
    if takes_password and scheme.lower() == b"basic":
        try:
            return b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip() if scheme.lower() == b"bearer" else b""

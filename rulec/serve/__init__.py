"""A model as an HTTP service. It needs the extra `rulec[serve]`."""

from importlib.util import find_spec

from rulec.errors import RulecError

if not all(map(find_spec, ("jiter", "starlette", "uvicorn"))):
    raise RulecError("The server needs Starlette, uvicorn and jiter. Install them with: pip install 'rulec[serve]'")

from rulec.serve.application import app

__all__ = ["app"]

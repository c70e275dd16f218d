"""The grammar and the templates."""

from pathlib import Path


def read_resource(path: str) -> str:
    """A wheel holds the folders inside the package, and a checkout holds them beside it."""
    package = Path(__file__).parent
    root = package if (package / "grammar").is_dir() else package.parent
    return (root / path).read_text(encoding="utf-8")

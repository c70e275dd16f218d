"""The file to which a command writes a model, code or a decision table. It never takes the place of anyone's work."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rulec.api.loading import load
from rulec.api.model import Model
from rulec.cli.arguments import cli_option
from rulec.cli.terminal import destination
from rulec.digests import DIGEST_ROOM, JSON_MARK, Mark, comment_mark, is_unchanged, write_marked
from rulec.errors import RulecError
from rulec.files import is_stream, refuse_overwrite
from rulec.storage import model_pieces, require_uses_beside, used_files

if TYPE_CHECKING:
    from rulec.ir.models import AnyModel

Force = Annotated[bool, cli_option("Replace the output even if it was edited, or is not rulec's.", "--force")]


class GuardedOutput:
    def __init__(self, path: str | None, force: bool, *inputs: object) -> None:
        """Made before the work, so that a refusal costs no time. Not even `force` replaces one of the inputs."""
        refuse_overwrite(path, *inputs)
        self.path, self._force = path, force
        self._file = None if path is None or path == "-" or is_stream(path) else Path(path)
        self.check()

    @property
    def folder(self) -> Path | None:
        """Where a rule file that is written here finds the files that it uses."""
        return self._file and self._file.parent

    def check(self) -> None:
        if self._force or self._file is None:
            return
        try:
            with self._file.open("rb") as stream:
                verdict = not stream.peek(1) or is_unchanged(stream)
        except FileNotFoundError:
            return
        except OSError as error:
            raise self._refusal(f"cannot be read ({error.strerror})") from error
        if verdict is None:
            raise self._refusal("exists, and has no digest to show that it is rulec's own and unchanged")
        if not verdict:
            raise self._refusal("has been changed since rulec wrote it")

    def write(self, pieces: Iterable[bytes], mark: Mark | None) -> None:
        """Only a file gets a digest. `mark` is None for content that has its own."""
        with destination(self.path) as stream:
            if self._file and mark:
                write_marked(stream, pieces, mark)
            else:
                stream.writelines(pieces)
            # Someone may have saved the file during the work.
            self.check()

    def require_uses(self, model: "AnyModel") -> None:
        if self._file:
            require_uses_beside(model, self._file)

    def write_model(self, model: Model) -> None:
        self.require_uses(model._ir)
        self.write(model_pieces(model._ir, DIGEST_ROOM), comment_mark("#") if model.kind == "rules" else JSON_MARK)

    def _refusal(self, state: str) -> RulecError:
        return RulecError(f"{self.path} {state}. Choose another name for the output, or replace it with --force.")


def refuse_replacing_work(path: str | None, *inputs: object) -> None:
    """For a table or a page. It may replace an earlier one, but no input, rule file, model or export."""
    refuse_overwrite(path, *inputs)
    if path is None or path == "-" or is_stream(path) or not Path(path).is_file():
        return
    with suppress(OSError), Path(path).open("rb") as stream:
        if stream.peek(1) and (path.lower().endswith(".dsl") or is_unchanged(stream) is not None):
            raise RulecError(f"{path} holds a model or its export. Choose another name for the output.")


def load_for_output(path: str, output: str | None) -> Model:
    """The files that a model uses are inputs too, and are known only once it is read."""
    model = load(path)
    refuse_overwrite(output, *used_files(model._ir, Path(path).parent))
    return model

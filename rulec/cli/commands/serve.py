"""`rulec serve`."""

from typing import Annotated

from rulec.cli.arguments import ModelFile, cli_option
from rulec.cli.terminal import say


def serve(
    model_file: ModelFile,
    host: Annotated[
        str, cli_option("Listen here. Default: 127.0.0.1. Others need a token in RULEC_TOKEN.", metavar="ADDRESS")
    ] = "127.0.0.1",
    port: Annotated[int, cli_option("Default: 8000. 0 takes any free one.", metavar="N", min=0, max=65535)] = 8000,
    log: Annotated[str | None, cli_option("Add each decision to this file before answering.", metavar="FILE")] = None,
    shadow: Annotated[
        str | None, cli_option("Also decide each row by this model, for the log alone.", metavar="MODEL")
    ] = None,
    workers: Annotated[int, cli_option("Processes that answer. Default: 1.", metavar="N", min=1, max=256)] = 1,
) -> None:
    """Answer POST /decide over HTTP. A changed file takes over once it passes its tests and check."""
    from rulec.serve.application import Service
    from rulec.serve.running import refuse_open_door, run

    refuse_open_door(host)
    service = Service.of(model_file, log, shadow)
    # Workers do not: they follow this process.
    service.watch()
    run(service, host, port, workers, lambda url: say(f"Serving {model_file} at {url}"))

"""suresvm serve"""

from typing import Annotated

from typer import Option

from suresvm.cli import options as o
from suresvm.cli.terminal import say
from suresvm.runtime.imports import require


def serve(
    model_path: o.Model,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="The address to listen on. The server asks for no password, so whoever can "
            "reach it can use the model.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int,
        Option(metavar="N", min=0, max=65535, help="The port to listen on; 0 takes a free one."),
    ] = 8000,
    spot_check: o.SpotCheck = None,
    why: o.Why = None,
    max_bytes: Annotated[
        int, Option(metavar="N", min=1, help="Refuse a request that is larger than this.")
    ] = 2**20,
    text_model: o.MovedTextModel = None,
) -> None:
    """Answer requests over HTTP.

    POST /predict takes a JSON list of records, and gives a list of decisions. GET /health says that
    the server is up, and /docs describes the records. If MODEL is replaced, as by update, the new
    one answers from then on. It needs the extra serve.
    """
    import socket

    uvicorn, _ = (require(module, "serve") for module in ("uvicorn", "fastapi"))
    from suresvm.server.app import ModelFile, app_for
    from suresvm.server.records import Options

    options = Options(spot_check, why or 0)
    app = app_for(ModelFile(model_path, options, text_model).current, options, max_bytes)
    # Bound here, so that a port in use is an error like any other, and port 0 can be told.
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    with socket.create_server((host, port), family=family, backlog=2048) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or answers wait 40 ms
        say(f"Serving {model_path} at http://{name}:{listener.getsockname()[1]} until Ctrl-C.")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])

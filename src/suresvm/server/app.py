"""The routes, and their OpenAPI description from the model's columns."""

import json
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.utils import get_openapi
from starlette.requests import ClientDisconnect

from suresvm._version import __version__
from suresvm.model.predictor import Model
from suresvm.modelfile import read_model
from suresvm.runtime import progress
from suresvm.runtime.arguments import check_integer
from suresvm.runtime.arrays import json_values
from suresvm.server.records import IMAGE, Options, answer, example_answer
from suresvm.tables.columns.base import Column
from suresvm.tables.columns.categories import CategoryColumn
from suresvm.tables.encoding import TableEncoding

Schema = dict[str, Any]

MOST_RECORDS = 10_000
# For a few records, threads only fight over the interpreter. More must not hold up the others.
_BYTES_WITHOUT_A_THREAD = 2**12
_MOST_EXAMPLES, _MOST_DESCRIBED = 20, 2000
_TYPES = {"accepted": "boolean", "review": "boolean", "revision": "integer"}
_TYPES |= {"reason": "string", "why": "string", "review_chance": "number"}


class ModelFile:
    """It is read again once it has been replaced, so that an update needs no restart."""

    def __init__(
        self, path: str | os.PathLike[str], options: Options, text_model: str | None = None
    ) -> None:
        self._path, self._options, self._text_model = Path(path), options, text_model
        self._lock, self._stamp = threading.Lock(), self._stamp_now()
        self._model = self._read()

    def _stamp_now(self) -> tuple[int, int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _read(self) -> Model:
        return self._options.checked(read_model(self._path, self._text_model).model)

    def current(self) -> Model:
        with self._lock:
            if (stamp := self._stamp_now()) != self._stamp:
                self._stamp = stamp
                try:
                    self._model = self._read()
                except (OSError, ValueError) as error:
                    progress.warn(f"The model that was read before goes on answering: {error}")
            return self._model


def app_for(current: Callable[[], Model], options: Options, max_bytes: int) -> FastAPI:
    check_integer("max_bytes", max_bytes, 1)
    app = FastAPI(redoc_url=None)
    limits = f"A request may have at most {max_bytes:,} bytes and {MOST_RECORDS:,} records."

    def respond(body: bytearray) -> Response:
        try:
            records = json.loads(body)
        except (ValueError, RecursionError) as error:
            raise HTTPException(400, f"The body is not JSON: {error}") from None
        if not isinstance(records, list):
            raise HTTPException(400, "The body must be a JSON list of records, even of one.")
        if len(records) > MOST_RECORDS:
            raise HTTPException(413, limits)
        answers = answer(current(), records, options)
        return Response(json.dumps(answers), media_type="application/json")

    async def predict(request: Request) -> Response:
        if int(request.headers.get("content-length", 0)) > max_bytes:
            raise HTTPException(413, limits)
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > max_bytes:
                    raise HTTPException(413, limits)
        except ClientDisconnect:
            return Response(status_code=400)
        if len(body) <= _BYTES_WITHOUT_A_THREAD and not options.why:
            return respond(body)
        return await run_in_threadpool(respond, body)

    # A plain route, since FastAPI's would read any amount, and refuse all records for a bad one.
    app.add_route("/predict", predict, methods=["POST"])

    @app.get("/health", summary="Say that the server is up, and which revision answers")
    def health() -> dict[str, str | int]:
        return {"status": "ok", "revision": current().history.revision}

    def openapi() -> Schema:
        page = get_openapi(title="suresvm", version=__version__, routes=app.routes)
        operation = _operation(current(), options, limits)
        page["paths"] = {"/predict": {"post": operation}} | page["paths"]
        return page

    app.openapi = openapi  # type: ignore[method-assign]
    return app


def _operation(model: Model, options: Options, limits: str) -> Schema:
    decisions = _list_of(_decision(model, options))
    return {
        "summary": "Answer a list of records",
        "description": limits,
        "requestBody": {"required": True, "content": _list_of(_record(model))},
        "responses": {
            "200": {"description": "A decision a record", "content": decisions},
            "400": {"description": "The body is not a JSON list"},
            "413": {"description": "The request is too large"},
        },
    }


def _list_of(item: Schema) -> Schema:
    return {"application/json": {"schema": {"type": "array", "items": item}}}


def _record(model: Model) -> Schema:
    if not isinstance(table := model.first_step, TableEncoding):
        levels = {"type": "array", "items": {"type": "array", "items": {"type": "number"}}}
        return {"type": "object", "properties": {IMAGE: levels}, "required": [IMAGE]}
    features = {column.name: _cell(column) for column in table.columns[:_MOST_DESCRIBED]}
    copied = {name: {"description": "copied to the answer"} for name in table.identifiers}
    return {"type": "object", "properties": copied | features, "required": list(features)}


def _cell(column: Column) -> Schema:
    cell: Schema = {"type": ["number" if column.holds_numbers else "string", "null"]}
    if isinstance(column, CategoryColumn):
        cell["examples"] = list(filter(None, column.categories))[:_MOST_EXAMPLES]
    return cell | {"description": column.role}


def _decision(model: Model, options: Options) -> Schema:
    def field(name: str) -> Schema:
        if name == "prediction":
            return {"enum": [*json_values(model.classes), None]}
        if name == "confidence" or name in (f"p_{label!s}" for label in model.classes):
            return {"type": ["number", "null"]}
        return {"type": _TYPES[name]} if name in _TYPES else {}

    return {"type": "object", "properties": {n: field(n) for n in example_answer(model, options)}}

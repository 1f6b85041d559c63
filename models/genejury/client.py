"""A client for a GeneJury server."""

import json
import logging
import os
import string
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self
from urllib.parse import quote

import httpx

from genejury import io
from genejury.data.profiles import Reading
from genejury.errors import InputError, LimitError, ServerError
from genejury.io.folders import NamedFile, Source, find_files, naming_file
from genejury.io.options import ReadOptions
from genejury.io.tensors import JSON_LENGTH_HEADER, decode_texts, encode_texts
from genejury.results import StoredResult

logger = logging.getLogger(__name__)

# A frame is sent in parts that stay within a server's default limits.
_SAMPLES_PER_REQUEST = 1000
_VALUES_PER_REQUEST = 12_000_000
_TRANSIENT_STATUSES = {429, 502, 503, 504}
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30
_ERRORS = {413: LimitError, 422: InputError}


class Client:
    """Classify samples on a GeneJury server, which stores the results.

    A request that meets a lost connection or a busy server is sent again with the same `Idempotency-Key`, so no
    result is stored twice. Threads can share a client. Use it in a `with` block, or call `close`.

    Parameters
    ----------
    url : str
        The server's address, such as `http://127.0.0.1:8000`.
    key : str
        An API key with the role `predict`.
    timeout : float
        How many seconds to wait for a reply.
    retries : int
        How often a request is sent again. The pause before each retry doubles, from half a second.

    Examples
    --------
    >>> with genejury.Client("http://127.0.0.1:8000", key) as client:  # doctest: +SKIP
    ...     results = client.predict("leukemia", expression)
    """

    def __init__(self, url: str, key: str, *, timeout: float = 600, retries: int = 5) -> None:
        if not url.startswith(("http://", "https://")):
            raise InputError(f"The server's address must start with http:// or https://, unlike {url!r}.")
        key = key.strip()
        if not (key and key.isascii() and key.isprintable()):
            raise InputError("That is not an API key. `genejury keys create` makes one.")
        try:
            self._http = httpx.Client(
                base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=httpx.Timeout(timeout, connect=10)
            )
        except httpx.InvalidURL as error:
            raise InputError(f"{url!r} is not an address: {error}") from None
        self._retries = retries

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections to the server."""
        self._http.close()

    def server_version(self) -> str:
        """The version of GeneJury that the server runs."""
        return str(self._request("GET", "/v2").json()["version"])

    def classes(self, model: str, version: int) -> list[str]:
        """The classes that a version of a model can call."""
        return list(self._request("GET", f"/v1/{_path_of(model, version)}").json()["classes"])

    def notes(self, run: str) -> list[str]:
        """How the server read the files of a result's `run`, such as which columns it left out."""
        return list(self._request("GET", f"/v1/runs/{quote(run, safe='')}").json()["notes"])

    def predict(
        self,
        model: str,
        data: "io.Expression | Source",
        *,
        version: int | None = None,
        run: str | None = None,
        idempotency_key: str | None = None,
        **options: object,
    ) -> list[StoredResult]:
        """Classify samples with one of the server's models.

        Parameters
        ----------
        model : str
            The model's name on the server.
        data : DataFrame of shape (samples, genes), AnnData or Reading; or path, NamedFile, or a list of them
            Data in memory is sent as binary tensors, in several requests if it is large. An AnnData's genes are its
            `var_names`. Files and folders are uploaded as they are, in one request, and the server reads them.
            A folder's files that are passed over are named in a logged warning.
        version : int, optional
            The version to use. By default it is the active one, whose results are for clinical use.
        run : str, optional
            A name for the run, by which the console lists these results.
        idempotency_key : str, optional
            Give the same one when a job is started again, and the server returns the results that it stored before.
        **options
            `unit`, and for files the other fields of `ReadOptions`.

        Returns
        -------
        list of StoredResult
            One for each sample, in order. Each is a `Result` with its ID and the version that gave it.

        Raises
        ------
        InputError
            If the data cannot be used.
        ServerError
            If the server cannot be reached, or refuses for another reason, such as the key or an unknown model.
        """
        path, stated = _path_of(model, version), ReadOptions.of(**options)
        key = quote(idempotency_key or str(uuid.uuid4()), safe=string.punctuation)  # A header is ASCII.
        if isinstance(data, str | os.PathLike | NamedFile | list | tuple | Iterator):
            return self._send_files(path, data, stated, run, key)
        if stated != ReadOptions(unit=stated.unit):
            raise InputError("Only `unit` applies to data in memory. The other reading options are for files.")
        parts = _split(io.as_reading(data, unit=stated.unit))  # type: ignore[arg-type]
        return [each for n, part in enumerate(parts) for each in self._send_tensors(path, part, run, f"{key}/{n}")]

    def _send_files(
        self, path: str, sources: Source, options: ReadOptions, run: str | None, key: str
    ) -> list[StoredResult]:
        fields = options.model_dump(mode="json", exclude_defaults=True) | ({"run": run} if run else {})
        found, notes = find_files(sources)
        for note in notes:
            logger.warning(note)
        with ExitStack() as opened:
            files = []
            for file in found:
                with naming_file(file.short_name):
                    files.append(("file", (file.short_name, opened.enter_context(file.open()))))
            reply = self._request(
                "POST", f"/v1/{path}/predict", headers={"Idempotency-Key": key}, data=fields, files=files
            )
        return [StoredResult.model_validate(result) for result in reply.json()["results"]]

    def _send_tensors(self, path: str, reading: Reading, run: str | None, key: str) -> list[StoredResult]:
        tensors = [
            ("values", "FP32", reading.values.shape, reading.values.astype("<f4", copy=False).tobytes()),
            ("genes", "BYTES", [len(reading.genes)], encode_texts(reading.genes)),
            ("sample", "BYTES", [len(reading.samples)], encode_texts(reading.samples)),
        ]
        request = {
            "inputs": [
                {"name": name, "datatype": datatype, "shape": shape, "parameters": {"binary_data_size": len(content)}}
                for name, datatype, shape, content in tensors
            ],
            "outputs": [{"name": "result", "parameters": {"binary_data": True}}],
            "parameters": {
                "unit": reading.unit,
                "run": run,
                "assigned_shares": [details.assigned_share for details in reading.details],
            },
        }
        head = json.dumps(request).encode()
        reply = self._request(
            "POST",
            f"/v2/{path}/infer",
            headers={"Idempotency-Key": key, JSON_LENGTH_HEADER: str(len(head))},
            content=b"".join([head, *(content for *_, content in tensors)]),
        )
        documents = decode_texts(reply.content[int(reply.headers[JSON_LENGTH_HEADER]) :])
        return [StoredResult.model_validate_json(document) for document in documents]

    def _request(self, method: str, path: str, **content: Any) -> httpx.Response:
        """Send a request, again if need be, and return its successful reply."""
        attempt = 0
        while True:
            is_last, pause = attempt >= self._retries, _FIRST_PAUSE_SECONDS * 2**attempt
            try:
                reply = self._http.request(method, path, **content)
            except httpx.TransportError as error:
                if is_last:
                    raise ServerError(f"No reply came from {self._http.base_url}: {error}") from error
            else:
                if reply.is_success:
                    return reply
                if is_last or reply.status_code not in _TRANSIENT_STATUSES:
                    raise _error_of(reply)
                if (asked := reply.headers.get("Retry-After", "")).isdecimal():
                    pause = max(pause, int(asked))
            time.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
            attempt += 1


def _path_of(model: str, version: int | None) -> str:
    return f"models/{quote(model, safe='')}" + ("" if version is None else f"/versions/{version}")


def _split(reading: Reading) -> Iterator[Reading]:
    count = len(reading.samples)
    size = max(1, min(_SAMPLES_PER_REQUEST, _VALUES_PER_REQUEST // len(reading.genes)))
    return (reading.take(range(start, min(start + size, count))) for start in range(0, count, size))


def _error_of(reply: httpx.Response) -> Exception:
    status = reply.status_code
    # A proxy in front of the server may answer with a page of its own.
    is_problem = reply.headers.get("Content-Type") == "application/problem+json"
    message = reply.json()["detail"] if is_problem else f"The server answered {status} {reply.reason_phrase}."
    return _ERRORS[status](message) if status in _ERRORS else ServerError(message, status=status)

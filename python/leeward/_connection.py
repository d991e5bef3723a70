from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass(frozen=True)
class Connection:
    """The fields that Airflow reads from a connection. Printing one leaves out its password and its extra."""

    conn_type: str
    host: str | None = None
    login: str | None = None
    password: str | None = field(default=None, repr=False)
    schema: str | None = None
    port: int | None = None
    extra: dict[str, Any] = field(default_factory=dict, repr=False)
    description: str | None = None


def connection(id: str) -> Connection:
    """One of the connections of the task's container."""
    value = os.environ.get(f"AIRFLOW_CONN_{id.upper()}")
    if value is None:
        raise LookupError(f"This task has no connection {id!r}. Add it to the connections of its Container.")
    return _from_json(value) if value.startswith("{") else _from_uri(value)


def _from_json(text: str) -> Connection:
    fields = json.loads(text)
    port, extra = fields.pop("port", None), fields.pop("extra", None) or {}
    return Connection(
        **fields,
        port=None if port in (None, "") else int(port),
        extra=json.loads(extra) if isinstance(extra, str) else extra,
    )


def _from_uri(uri: str) -> Connection:
    scheme = urlsplit(uri).scheme
    rest = uri.partition("://")[2]
    # The host may have a protocol of its own, as in http://https://example.com.
    parts = urlsplit(rest if "://" in rest else f"//{rest}")
    host = unquote(parts.hostname or "")
    if "/" in host:
        # A path, as of a socket, keeps its case.
        host = unquote(parts.netloc.rpartition("@")[2].partition(":")[0])
    return Connection(
        conn_type="postgres" if scheme == "postgresql" else scheme.replace("-", "_"),
        host=f"{parts.scheme}://{host}" if host and parts.scheme else host,
        login=None if parts.username is None else unquote(parts.username),
        password=unquote(parts.password) if parts.password else None,
        schema=unquote(parts.path[1:]),
        port=parts.port,
        extra=_extra(dict(parse_qsl(parts.query, keep_blank_values=True))),
    )


def _extra(query: dict[str, str]) -> dict[str, Any]:
    if "__extra__" in query:
        return dict(json.loads(query["__extra__"] or "{}"))
    return {name: _json_or_text(text) for name, text in query.items()}


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text

"""Stands in for Lambda's Python runtime, when a `TaskFunction`'s `local.entry` is Python."""

from __future__ import annotations

import decimal
import importlib
import json
import time
from types import SimpleNamespace
from typing import Any


def call(module: str, event: Any, variables: dict[str, str], request_id: str, timeout_ms: int) -> Any:
    deadline = time.monotonic() + timeout_ms / 1000
    members = vars(importlib.import_module(module))
    handler = members.get("handler", members.get("lambda_handler"))
    if handler is None:
        raise LookupError(f"{module}.py has no handler. Add one: def handler(event, context).")
    context = SimpleNamespace(
        function_name=module,
        function_version="$LATEST",
        aws_request_id=request_id,
        identity=None,
        client_context=SimpleNamespace(custom=variables, client=None, env=None),
        get_remaining_time_in_millis=lambda: max(0, int((deadline - time.monotonic()) * 1000)),
    )
    # Lambda takes less than a step does, and what would fail there must fail here.
    return json.loads(json.dumps(handler(event, context), default=_as_lambda_would))


def _as_lambda_would(value: object) -> float:
    if isinstance(value, decimal.Decimal):
        return float(value)
    raise TypeError(
        f"Lambda cannot return a value of type {type(value).__name__}. Use a dict, a list, text or a number."
    )

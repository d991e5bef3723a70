"""The state stores of a task and of an asset."""

from __future__ import annotations

import json
from datetime import datetime, timezone
from typing import Any

from airflow.sdk.exceptions import ErrorType
from airflow.sdk.execution_time import comms

from .assets import Assets
from .questions import ask


class StateStores:
    def __init__(self, assets: Assets) -> None:
        self._assets = assets

    def _asset(self, message: Any) -> str | None:
        """None for a message about the task's own state."""
        named = getattr(message, "name", None) or getattr(message, "uri", None)
        return str(self._assets.find(named).name) if named else None

    def get(self, message: Any) -> Any:
        asset = self._asset(message)
        text = ask("state", asset=asset, key=message.key)
        if text is not None:
            value, expires_at = json.loads(text)
            if expires_at is None or datetime.fromisoformat(expires_at) > datetime.now(timezone.utc):
                return (comms.AssetStateStoreResult if asset else comms.TaskStateStoreResult)(value=value)
        return comms.ErrorResponse(error=ErrorType.ASSET_STORE_NOT_FOUND if asset else ErrorType.TASK_STORE_NOT_FOUND)

    def set(self, message: Any) -> None:
        expires_at = getattr(message, "expires_at", None)
        text = json.dumps([message.value, expires_at and expires_at.isoformat()])
        ask("setState", asset=self._asset(message), key=message.key, value=text)

    def delete(self, message: Any) -> None:
        ask("setState", asset=self._asset(message), key=message.key)

    def clear(self, message: Any) -> None:
        ask("clearState", asset=self._asset(message))

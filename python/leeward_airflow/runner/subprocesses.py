"""Serves the supervisor's socket to a task's own processes: a virtualenv operator's, or those that it forks."""

from __future__ import annotations

import fcntl
import os
import socket
import threading
from collections.abc import Callable
from typing import Any

import msgspec
from airflow.sdk.execution_time import comms

Send = Callable[[Any], Any]
DESCRIPTOR = "__AIRFLOW_SUPERVISOR_FD"


def serve(send: Send) -> None:
    ours, theirs = socket.socketpair()
    theirs.set_inheritable(True)
    os.environ[DESCRIPTOR] = str(theirs.detach())
    threading.Thread(target=answer_frames, args=(ours, send), daemon=True).start()


def answer_frames(connection: socket.socket, send: Send) -> None:
    reader = connection.makefile("rb")
    while header := reader.read(4):
        request = msgspec.msgpack.decode(reader.read(int.from_bytes(header, "big")), type=comms._RequestFrame)
        if request.body["type"] == "ResendLoggingFD":
            frame = comms._ResponseFrame(request.id, comms.SentFDs(fds=[]).model_dump())
            socket.send_fds(connection, [frame.as_bytes()], [1])
        else:
            connection.sendall(response_to(request, send).as_bytes())


def response_to(request: Any, send: Send) -> Any:
    try:
        reply = send(getattr(comms, request.body["type"]).model_validate(request.body))
    except Exception as error:
        return comms._ResponseFrame(request.id, error=comms.ErrorResponse(detail={"message": str(error)}).model_dump())
    return comms._ResponseFrame(request.id, reply and reply.model_dump(by_alias=True))


def send_to_parent(message: Any) -> Any:
    """For a fork, which may not use the step's own line to Leeward. Forks share the socket, so they take turns."""
    descriptor = int(os.environ[DESCRIPTOR])
    with open(__file__, "rb") as turn, socket.socket(fileno=os.dup(descriptor)) as connection:
        fcntl.flock(turn, fcntl.LOCK_EX)
        return comms.CommsDecoder(socket=connection).send(message)

"""Starts a server each time that the supervisor asks for one, and says how it ended.

It imports none of the user's code, so it outlives whatever ends a server. That keeps a container up until the
supervisor has asked Docker whether memory ran out, and lets one container try a second way of importing.
"""

from __future__ import annotations

import json
import os
import signal
import sys
from contextlib import suppress

from . import server


def keep() -> None:
    supervisor = take_standard_streams()
    with suppress(ConnectionError):
        # This ends any line that the interpreter left unfinished as it started.
        supervisor.writer.write(b"\n")
        for line in supervisor.reader:
            # Any other line was meant for a server that has ended.
            if line.startswith(b'{"call":'):
                supervisor.send({"ended": serve(supervisor, line)})


def take_standard_streams() -> server.Supervisor:
    """Only these reach into a container on every system. What is printed from now on goes to standard error."""
    supervisor = server.Supervisor(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    for stream in (supervisor.reader, supervisor.writer):
        os.set_blocking(stream.fileno(), True)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return supervisor


def serve(supervisor: server.Supervisor, setup: bytes) -> int:
    supervisor.writer.flush()
    pid = os.fork()
    if pid == 0:
        try:
            server.serve(supervisor, json.loads(setup))
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(1)
    _, status = os.waitpid(pid, 0)
    # Its imports may have started processes. A group that this process does not lead is left alone.
    usual = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(OSError):
        os.killpg(os.getpid(), signal.SIGTERM)
    signal.signal(signal.SIGTERM, usual)
    # It may have ended in the middle of a line.
    supervisor.writer.write(b"\n")
    return os.waitstatus_to_exitcode(status)

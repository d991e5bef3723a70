"""Imports once, and forks for each step.

It talks to its supervisor in lines of JSON, and passes on what each step prints and says. It has one thread, which
is what makes forking safe.
"""

from __future__ import annotations

import atexit
import gc
import importlib
import inspect
import io
import json
import os
import selectors
import shutil
import signal
import socket
import sys
import threading
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any, BinaryIO, Callable, NoReturn

from leeward._channel import Channel

from . import loading, sharing, step

CHUNK_BYTES = 256 * 1024

#: Gives a step its function, by name.
Find = Callable[[str], Callable[..., Any]]


@dataclass
class Supervisor:
    reader: BinaryIO
    writer: BinaryIO

    def send(self, message: dict[str, Any]) -> None:
        self.writer.write(json.dumps(message).encode() + b"\n")
        self.writer.flush()


@dataclass
class Fork:
    pid: int
    channel: socket.socket
    log: io.FileIO
    #: In a container, the folder that is made for the step and removed after it.
    scratch: str | None
    running: bool = True
    log_has_ended: bool = False

    def kill(self, number: int) -> None:
        with suppress(OSError):
            os.killpg(self.pid, number)

    def clean_up(self) -> None:
        if self.scratch:
            shutil.rmtree(self.scratch, ignore_errors=True)


class Server:
    def __init__(self, supervisor: Supervisor, find: Find, call: dict[str, Any]) -> None:
        self.call = call
        self.supervisor = supervisor
        self.find = find
        self.forks: dict[int, Fork] = {}
        self.unread = bytearray()
        self.selector = selectors.PollSelector()
        self.woken, self.waker = socket.socketpair()
        self.waker.setblocking(False)
        signal.set_wakeup_fd(self.waker.fileno(), warn_on_full_buffer=False)
        self.on_child = signal.signal(signal.SIGCHLD, lambda *_: None)
        self.selector.register(self.woken, selectors.EVENT_READ, self.reap)
        self.selector.register(supervisor.reader, selectors.EVENT_READ, self.obey)

    def run(self) -> NoReturn:
        try:
            while True:
                for key, _ in self.selector.select():
                    if self.selector.get_map().get(key.fd) is key:
                        key.data()
        except ConnectionError:
            # With the supervisor gone, nobody would hear how the steps end.
            for fork in self.forks.values():
                fork.kill(signal.SIGKILL)
                fork.clean_up()
            os._exit(0)

    def obey(self) -> None:
        chunk = os.read(self.supervisor.reader.fileno(), CHUNK_BYTES)
        if not chunk:
            raise ConnectionError
        self.unread += chunk
        if b"\n" not in chunk:
            return
        *lines, self.unread = self.unread.split(b"\n")
        for message in map(json.loads, lines):
            number = message["step"]
            if "start" in message:
                self.start(number, message["start"])
            elif "tell" in message:
                with suppress(KeyError, OSError):
                    self.forks[number].channel.sendall(message["tell"].encode())
            elif "hold" in message:
                self.hold(number, message["hold"])
            elif "signal" in message:
                with suppress(KeyError):
                    self.forks[number].kill(signal.Signals[message["signal"]])
            elif fork := self.forks.pop(number, None):
                fork.clean_up()
                for stream in (fork.channel, fork.log):
                    with suppress(KeyError):
                        self.selector.unregister(stream)
                    stream.close()

    def hold(self, number: int, wanted: bool) -> None:
        fork = self.forks.get(number)
        if fork is None or fork.log_has_ended:
            return
        if wanted:
            self.selector.unregister(fork.log)
        else:
            self.selector.register(fork.log, selectors.EVENT_READ, partial(self.relay, number, "printed", fork.log))

    def start(self, number: int, description: dict[str, Any]) -> None:
        self.before_fork(description)
        ours, theirs = socket.socketpair()
        reader, writer = os.pipe()
        log = io.FileIO(reader)
        pid = os.fork()
        if pid == 0:
            self.become_step(description, theirs, writer, [ours, log])
        # Both sides do this, so that a stop can never reach the server's own group.
        with suppress(OSError):
            os.setpgid(pid, pid)
        theirs.close()
        os.close(writer)
        self.forks[number] = Fork(pid, ours, log, description.get("scratch"))
        self.selector.register(ours, selectors.EVENT_READ, partial(self.relay, number, "said", ours))
        self.hold(number, False)
        self.supervisor.send({"step": number, "pid": pid})

    def before_fork(self, description: dict[str, Any]) -> None:
        """A module with a preload may also import what one step needs, so that the steps after it need not."""
        module = sys.modules.get(description["function"].partition(":")[0])
        if "preload" in self.call and (preload_step := getattr(module, "preload_step", None)):
            # The step imports it again, and reports whatever is wrong.
            with suppress(Exception):
                preload_step(**json.loads(description["arguments"]))

    def become_step(self, description: dict[str, Any], channel: socket.socket, log: int, extra: list[Any]) -> NoReturn:
        code = 1
        try:
            os.setpgid(0, 0)
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, self.on_child or signal.SIG_DFL)
            others = [stream for fork in self.forks.values() for stream in (fork.channel, fork.log)]
            for stream in [self.supervisor.reader, self.supervisor.writer, self.woken, self.waker, *others, *extra]:
                stream.close()
            os.dup2(log, 1)
            os.dup2(log, 2)
            os.close(log)
            os.environ.update(description["variables"])
            if "scratch" in description:
                write_files(description["scratch"], description["files"])
            if tempfile := sys.modules.get("tempfile"):
                vars(tempfile)["tempdir"] = None
            sharing.reseed()
            find = partial(self.find, description["function"])
            code = step.run(find, description, Channel(channel.makefile("rb"), channel.makefile("wb")))
            wind_up()
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(code)

    def relay(self, number: int, kind: str, stream: socket.socket | io.FileIO) -> None:
        try:
            chunk = os.read(stream.fileno(), CHUNK_BYTES)
        except ConnectionResetError:
            chunk = b""
        if not chunk:
            self.selector.unregister(stream)
            self.forks[number].log_has_ended |= kind == "printed"
        # An empty chunk says that the stream has ended.
        self.supervisor.send({"step": number, kind: b64encode(chunk).decode()})

    def reap(self) -> None:
        self.woken.recv(CHUNK_BYTES)
        for number, fork in self.forks.items():
            pid, status = os.waitpid(fork.pid, os.WNOHANG) if fork.running else (0, 0)
            if pid:
                fork.running = False
                self.supervisor.send({"step": number, "exited": os.waitstatus_to_exitcode(status)})


def wind_up() -> None:
    """Does what a process does as it ends, but for taking its modules apart, which is slower than most steps."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    step.flush()
    # What the server made is frozen, so these are files that the step left open. Text is written before its bytes.
    made = gc.get_objects()
    for kind in (io.TextIOWrapper, (io.BufferedWriter, io.BufferedRandom)):
        for file in made:
            if issubclass(type(file), kind):
                with suppress(OSError, ValueError):
                    file.flush()


def write_files(scratch: str, files: dict[str, str]) -> None:
    os.makedirs(scratch, 0o700)
    for path, text in files.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(text.encode())


def prepare(setup: dict[str, Any], watch: sharing.Watch) -> Find:
    """Imports what can be shared."""
    if "libraries" in setup:
        # Importing nothing is the last resort, so it must not be able to fail.
        if setup["libraries"]:
            sharing.import_libraries(setup["libraries"], watch)
        return lambda name: loading.load_step({**setup["call"], "function": name})
    module = sharing.import_module(setup["call"], watch)
    if any(inspect.iscoroutinefunction(each) for each in vars(module).values() if type(each) is FunctionType):
        importlib.import_module("asyncio")
    return loading.load


def serve(supervisor: Supervisor, setup: dict[str, Any]) -> NoReturn:
    watch = sharing.Watch(setup["call"]["function"], setup["stepVariables"])
    try:
        find = prepare(setup, watch)
    except BaseException as error:
        # An import that fails is left to the steps too, so that each reports it, and a mended file is picked up.
        step.flush()
        libraries = [] if "libraries" in setup else sharing.libraries_after(watch)
        sources = loading.sources() + loading.files_behind(error)
        supervisor.send({"ready": False, "sources": sources, "libraries": libraries, "why": watch.found})
        os._exit(0)
    step.flush()
    server = Server(supervisor, find, setup["call"])
    # Otherwise each fork's first collection would touch, and so copy, every page.
    gc.freeze()
    supervisor.send({"ready": True, "sources": loading.sources()})
    server.run()

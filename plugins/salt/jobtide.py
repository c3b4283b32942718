"""A Salt executor that tells jobtide when a job starts, which state is running, and what its commands print.

Put it in `_executors` in a file root, run `saltutil.sync_all`, and only then set
`module_executors: [jobtide, direct_call]`. It never runs the job: it only watches, and fires
`jobtide/job/<jid>/<minion>` events on Salt's own bus.
"""

from __future__ import annotations

import codecs
import collections
import contextlib
import functools
import importlib
import logging
import os
import select
import selectors
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

log = logging.getLogger(__name__)

EVENT_BYTES = 46_000  # of parts in one event, well below a max_event_size of 64 KiB
BUFFER_BYTES = 160_000  # of unsent text: little enough to send at once when the job ends
PART_BYTES = 8_000
PART_OVERHEAD = 40  # what msgpack adds to a part's text
EVENT_GAP = 0.5  # seconds between a minion's events, after a short burst
REPEAT_EVERY = 2.0  # the bus has no replay, so repeats cover a restart of jobtide
REPEAT_FOR = 60.0

# The files on the call stack, innermost first. Any other route, such as a template or an `unless`, stays private.
JOB_COMMAND = ["modules/cmdmod.py"]
STATE_RUN = ["salt/state.py", "modules/state.py"]
STATE_COMMAND = [*JOB_COMMAND, "states/cmd.py", *STATE_RUN]
PLUMBING = ("loader/", "decorators/", "executors/jobtide.py")
# Not `retcode`, `run_stdout` and the like, whose returns leave some output out on purpose.
COMMANDS = ("run", "run_all", "shell", "script", "exec_code", "exec_code_all", "powershell", "powershell_all")


def execute(opts: Any, data: dict[str, Any], func: Any, args: Any, kwargs: Any) -> None:
    """Start watching. Returning None makes Salt go on to the next executor, which runs the job."""
    with _guard():
        published = "jid" in data and "tgt" in data and opts.get("__cli") != "salt-call"
        # A job with several functions comes here once for each.
        if not published or data["fun"] == "saltutil.find_job" or _current_job():
            return
        # Kept on the thread, since jobs may share a process and Salt reloads this file between them.
        vars(threading.current_thread())["jobtide_job"] = _Job(opts, data["jid"])
        _hook("salt.state", "State", "call", _call_state)
        if os.name == "posix":
            _hook("salt.utils.timed_subprocess", "TimedProc", "run", _run_process)
            _hook("salt.utils.vt", "Terminal", "recv", _read_terminal)


@contextlib.contextmanager
def _guard() -> Iterator[None]:
    """Keep our own faults away from the job."""
    try:
        yield
    except Exception:
        log.debug("jobtide could not report on this job", exc_info=True)


def _current_job() -> _Job | None:
    job: _Job | None = getattr(threading.current_thread(), "jobtide_job", None)
    # A parallel state is a fork, which would use the same part numbers again.
    return job if job and job.pid == os.getpid() else None


def _hook(module: str, owner: str, name: str, hook: Callable[..., Any]) -> None:
    """Pass a method's calls through `hook`, replacing any earlier hook of ours."""
    cls = getattr(importlib.import_module(module), owner)
    method = getattr(cls, name)
    original = getattr(method, "jobtide_original", method)

    @functools.wraps(original)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        return hook(original, *args, **kwargs)

    vars(hooked)["jobtide_original"] = original
    setattr(cls, name, hooked)


def _callers() -> tuple[list[str], list[FrameType]]:
    """The files and the frames that lead here from the job's function, innermost first."""
    files: list[str] = []
    frames: list[FrameType] = []
    frame: FrameType | None = sys._getframe()
    while frame:
        file = "/".join(Path(frame.f_code.co_filename).parts[-2:])
        if file == "executors/direct_call.py":
            return files, frames
        if not file.startswith(PLUMBING):
            frames.append(frame)
            if file not in files[-1:]:
                files.append(file)
        frame = frame.f_back
    return [], []


def _watch_command() -> _Command | None:
    """A receiver for the command that Salt is running, if the user asked for it and did not hide it."""
    job = _current_job()
    if not job:
        return None
    files, frames = _callers()
    if files != STATE_COMMAND and not (files == JOB_COMMAND and frames[-1].f_code.co_name in COMMANDS):
        return None
    # Salt hides output only afterwards, and does not hand the setting down, so ask every caller.
    for frame in frames:
        given = {**frame.f_locals.get("kwargs", {}), **frame.f_locals}
        if given.get("hide_output") or str(given.get("output_loglevel")).lower() == "quiet":
            return None
        if frame.f_code.co_name == "call" and given["low"].get("no_log"):
            return None
    return _Command(job, frames[0].f_locals.get("output_encoding") or "utf-8")


def _call_state(original: Callable[..., Any], state: Any, /, *args: Any, **kwargs: Any) -> Any:
    with _guard():
        job = _current_job()
        low = args[0] if args else kwargs["low"]
        # A prereq is only a dry run.
        if job and not low.get("__prereq__") and _callers()[0] == STATE_RUN:
            job.begin_step(str(low["__id__"]), state._State__run_num)
    return original(state, *args, **kwargs)


def _run_process(original: Callable[..., Any], timed: Any, /, *args: Any, **kwargs: Any) -> Any:
    command = None
    with _guard():
        command = _watch_command() if timed.with_communicate else None
        if command:
            timed.process.communicate = functools.partial(_communicate, timed.process, command)
    try:
        return original(timed, *args, **kwargs)
    finally:
        if command:
            command.end()


def _communicate(process: subprocess.Popen[bytes], command: _Command, input: bytes | None = None) -> tuple[Any, Any]:
    """Do what Popen.communicate does, and show `command` each read."""
    output: dict[str, list[bytes]] = {}
    unwritten = memoryview(input or b"")
    with selectors.PollSelector() as selector:
        for stream in ("stdin", "stdout", "stderr"):
            if pipe := getattr(process, stream):
                selector.register(pipe, selectors.EVENT_WRITE if stream == "stdin" else selectors.EVENT_READ, stream)
        while selector.get_map():
            for key, _ in selector.select():
                if key.data == "stdin":
                    try:
                        unwritten = unwritten[os.write(key.fd, unwritten[: select.PIPE_BUF]) :]
                        more = bool(unwritten)
                    except BrokenPipeError:  # the command need not read its input
                        more = False
                else:
                    chunk = os.read(key.fd, 32768)
                    output.setdefault(key.data, []).append(chunk)
                    command.write(key.data, chunk)
                    more = bool(chunk)
                if not more:
                    selector.unregister(key.fileobj)
                    getattr(process, key.data).close()
    process.wait()
    whole = {stream: b"".join(chunks) for stream, chunks in output.items()}
    return whole.get("stdout"), whole.get("stderr")


def _read_terminal(original: Callable[..., Any], terminal: Any, /, *args: Any, **kwargs: Any) -> Any:
    """With `use_vt`, Salt already reads as the command goes."""
    texts = original(terminal, *args, **kwargs)
    with _guard():
        if not hasattr(terminal, "jobtide_command"):
            terminal.jobtide_command = _watch_command()
        if command := terminal.jobtide_command:
            command.write("stdout", texts[0] or "")
            command.write("stderr", texts[1] or "")
            if not terminal.has_unread_data:
                command.end()
    return texts


class _Command:
    """Turns one command's reads into text for its job."""

    def __init__(self, job: _Job, encoding: str) -> None:
        self.job = job
        self.decoders = {stream: codecs.getincrementaldecoder(encoding)("replace") for stream in ("stdout", "stderr")}
        self.ended = False
        job.end_lines()

    def write(self, stream: str, chunk: bytes | str, last: bool = False) -> None:
        with _guard():
            if not self.ended:  # after a timeout, the command's children may go on printing
                self.job.write(stream, chunk if isinstance(chunk, str) else self.decoders[stream].decode(chunk, last))

    def end(self) -> None:
        for stream in self.decoders:
            self.write(stream, b"", last=True)
        self.ended = True
        self.job.repeat_at = 0.0


class _Sent(NamedTuple):
    """A part that is kept, to be repeated."""

    at: float
    size: int
    part: dict[str, Any]


class _Job:
    """Buffers a job's news, and sends it from another thread so that the job never waits."""

    def __init__(self, opts: Any, jid: str) -> None:
        # A plain copy: Salt's own has a lock, which must not be held when the job forks.
        self.opts = {key: value for key, value in opts.items() if isinstance(value, (str, int, float))}
        self.tag = f"jobtide/job/{jid}/{opts['id']}"
        self.pid = os.getpid()
        self.lock = threading.Lock()
        self.unsent: collections.deque[tuple[str, bytes]] = collections.deque()
        self.unsent_bytes = self.dropped_bytes = self.next_part = 0
        self.open_lines: dict[str, bool] = {}
        self.recent: list[_Sent] = []
        self.step: dict[str, Any] = {}
        self.step_is_new = False
        self.repeat_at = self.repeat_until = 0.0
        self.ended = threading.Event()
        self.sender = threading.Thread(target=self.send_all, daemon=True)
        self.sender.start()
        threading.Thread(target=self.wait_for_end, args=(threading.current_thread(),), daemon=False).start()

    def begin_step(self, name: str, done: int) -> None:
        with self.lock:
            self.step, self.step_is_new = {"step": name[:400], "done": done}, True

    def end_lines(self) -> None:
        for stream, is_open in list(self.open_lines.items()):
            if is_open:
                self.write(stream, "\n")

    def write(self, stream: str, text: str) -> None:
        with self.lock:
            for start in range(0, len(text), PART_BYTES // 4):  # a character takes up to four bytes
                piece = text[start : start + PART_BYTES // 4].encode(errors="replace")
                self.open_lines[stream] = not piece.endswith(b"\n")
                self.unsent_bytes += len(piece)
                if self.unsent and self.unsent[-1][0] == stream and len(self.unsent[-1][1]) + len(piece) <= PART_BYTES:
                    piece = self.unsent.pop()[1] + piece
                self.unsent.append((stream, piece))
            while self.unsent_bytes + PART_OVERHEAD * len(self.unsent) > BUFFER_BYTES:
                size = len(self.unsent.popleft()[1])
                self.unsent_bytes -= size
                self.dropped_bytes += size

    def wait_for_end(self, job_thread: threading.Thread) -> None:
        """Python waits for this thread after Salt has sent the return, which gives the last output time to leave."""
        while job_thread.is_alive():  # join() on a main thread can upset Python's shutdown
            time.sleep(0.05)
        self.ended.set()
        self.sender.join(2)

    def send_all(self) -> None:
        self.fire({})
        with _guard():
            while True:
                ended = self.ended.wait(0.05)
                now = time.monotonic()
                repeat = now < self.repeat_until and now >= self.repeat_at
                if ended and not self.unsent:
                    break
                if self.unsent or self.step_is_new or repeat:
                    self.wait_for_turn()
                    self.fire(self.next_event())
            if self.next_part:  # without a last part, jobtide says that some output may be missing
                self.add_part(time.monotonic(), "stdout", b"")
                self.recent[-1].part["last"] = True
                self.fire(self.next_event())

    def wait_for_turn(self) -> None:
        """The minion's jobs share one rate: a file's time says when the next turn is. A race costs one event."""
        now = time.time()
        turn = now + EVENT_GAP
        with _guard():
            clock = Path(str(self.opts["cachedir"]), "jobtide.turn")
            if not clock.exists():
                clock.touch()
            booked = min(max(clock.stat().st_mtime, now - 2 * EVENT_GAP), now + 10 * EVENT_GAP)
            os.utime(clock, (now, booked + EVENT_GAP))
            turn = booked
        self.ended.wait(max(turn - now, 0))

    def next_event(self) -> dict[str, Any]:
        now = time.monotonic()
        with self.lock:
            first_new = self.next_part
            room = EVENT_BYTES
            if self.dropped_bytes:
                mark = f"\n[jobtide: {self.dropped_bytes} bytes are left out here]\n"
                room -= self.add_part(now, self.unsent[0][0], mark.encode())
                self.dropped_bytes = 0
            while self.unsent and len(self.unsent[0][1]) + PART_OVERHEAD <= room:
                stream, text = self.unsent.popleft()
                self.unsent_bytes -= len(text)
                room -= self.add_part(now, stream, text)
            repeat = now >= self.repeat_at or self.ended.is_set()
            if repeat:
                self.repeat_at = now + REPEAT_EVERY
            if self.step_is_new or self.next_part > first_new:
                self.repeat_until = now + REPEAT_FOR
            event = dict(self.step) if repeat or self.step_is_new else {}
            self.step_is_new = False
        # Forget the oldest parts until the rest fit in one event.
        size = sum(sent.size for sent in self.recent)
        while self.recent and (size > EVENT_BYTES or self.recent[0].at < now - REPEAT_FOR):
            size -= self.recent.pop(0).size
        if parts := [sent.part for sent in self.recent if repeat or sent.part["part"] >= first_new]:
            event["parts"] = parts
        return event

    def add_part(self, now: float, stream: str, text: bytes) -> int:
        size = len(text) + PART_OVERHEAD
        self.recent.append(_Sent(now, size, {"part": self.next_part, "stream": stream, "text": text.decode()}))
        self.next_part += 1
        return size

    def fire(self, data: dict[str, Any]) -> None:
        """Hand an event to the minion's daemon, which is already signed in to the master."""
        with _guard(), importlib.import_module("salt.utils.event").MinionEvent(self.opts, listen=False) as bus:
            bus.fire_master(data, self.tag)

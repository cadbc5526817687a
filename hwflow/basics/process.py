"""Runs external programs: with a deadline, a log that replays them, and no orphans."""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from hwflow_board.errors import ToolError

_ERROR_LINE = re.compile(r"\berror\b|\bfatal\b|^[\w.]*(Error|Exception):", re.IGNORECASE)


def run_tool(
    name: str,
    command: Sequence[str | Path],
    *,
    log: Path,
    timeout_s: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    products: Sequence[Path] = (),
    input: bytes = b"",
    attended: bool = False,
) -> str:
    """Run `command` to its end and return what it printed.

    `env` adds to the environment. `input` is never logged. An `attended` program stays with the
    terminal, where it may ask the user something.
    """
    words, env, cwd = [str(word) for word in command], env or {}, cwd or log.parent
    settings = [f"{key}={value}" for key, value in env.items()]
    replay = f"cd {shlex.quote(str(cwd))} && {shlex.join(['env', *settings, *words])}\n".encode()
    log.write_bytes(replay)
    with log.open("ab") as output, _process_group() as group:
        try:
            status = subprocess.run(
                words,
                cwd=cwd,
                env={**os.environ, **env},
                input=input,
                stdout=output,
                stderr=subprocess.STDOUT,
                timeout=timeout_s,
                process_group=None if attended else group,
                check=False,
            ).returncode
            failure = f"exited with status {status}" if status else ""
        except subprocess.TimeoutExpired:
            failure = f"did not finish within {timeout_s:g} s"
        except OSError as error:
            failure = f"could not start ({error.strerror}: {words[0]})"
    printed = log.read_bytes()[len(replay) :].decode(errors="replace")
    if not failure and (missing := [path.name for path in products if not path.exists()]):
        failure = f"exited without writing {', '.join(missing)}"
    if failure:
        raise ToolError(
            f"{name} {failure}. {_first_error(printed)}".strip(),
            f"Its log, which begins with the command to repeat it, is {log}",
        )
    return printed


def ask_tool(name: str, command: Sequence[str | Path], *, timeout_s: float) -> str:
    """A program's short answer, such as its version. The log stays only if it fails."""
    with tempfile.NamedTemporaryFile(suffix=".log", delete=False) as file:
        log = Path(file.name)
    printed = run_tool(name, command, log=log, timeout_s=timeout_s)
    log.unlink()
    return printed.strip()


def _first_error(printed: str) -> str:
    lines = [line.strip() for line in printed.splitlines() if line.strip()]
    return next(filter(_ERROR_LINE.search, lines), lines[-1] if lines else "")[:500]


@contextmanager
def _process_group() -> Iterator[int]:
    """A group that dies when its leader's pipe closes, which even SIGKILL of hwflow causes."""
    leader = ["/bin/sh", "-c", "read _; kill -s KILL 0"]
    with subprocess.Popen(leader, stdin=subprocess.PIPE, process_group=0) as process:
        yield process.pid

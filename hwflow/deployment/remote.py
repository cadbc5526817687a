"""Deploys to a real board through the system's ssh, with its host-key checks left as they are."""

import getpass
import io
import os
import re
import shlex
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hwflow.basics.digest import digest
from hwflow.basics.process import run_tool
from hwflow.deployment.answer import RUNTIME, ask_runtime, deploy_log
from hwflow.deployment.bundle import NOTEBOOK
from hwflow_board.bundle import BITSTREAM, CHECKSUMS, Bundle
from hwflow_board.errors import InputError, ToolError

_DESTINATION = re.compile(r"(ssh://)?(\w[\w.-]*@)?[\w\[][\w.:%\[\]-]*", re.ASCII)
_SSH_OPTIONS = ("ConnectTimeout=20", "ServerAliveInterval=15", "ControlMaster=auto")
_TYPING_S = 300

_PROBE = "sudo -n true >/dev/null 2>&1 && echo sudo-is-free || echo sudo-asks"
# Its input is one line with sudo's password, then the bundle. printf is built into the shell, so
# no command line holds the password. Root's login shell is what has PYNQ's environment.
_INSTALL_AND_RUN = f"""
set -e
IFS= read -r password
mkdir -p "$HOME/$0"
cd "$HOME/$0"
if [ -e {NOTEBOOK} ]; then keep=--exclude={NOTEBOOK}; fi
tar -xmzf - $keep
printf '%s\\n' "$password" | sudo -S -p '' bash -lc 'cd "$0" && exec "$@"' "$PWD" "$@"
"""


def ask_on_terminal(prompt: str) -> str:
    if not sys.stdin.isatty():
        raise InputError(
            "sudo on the board asks for a password, and there is no terminal to type it in.",
            "Run this in a terminal, or allow that user sudo without a password.",
        )
    return getpass.getpass(prompt)


def measure_remote(
    run: Path, destination: str, ask_password: Callable[[str], str] = ask_on_terminal
) -> dict[str, Any]:
    """Copy an output folder's bundle to USER@HOST and measure it there.

    Returns the section under the name that the far end gave it, so only a real device yields
    "board". The bundle stays in the section's `folder`, below that user's home.
    """
    if not _DESTINATION.fullmatch(destination):
        raise InputError(
            f"{destination!r} is not the address of a board.",
            "Give USER@HOST, such as xilinx@pynq; or ssh://USER@HOST:PORT; or an alias of ssh's.",
        )
    bundle = Bundle.open(run / "bundle")
    if BITSTREAM not in bundle.checksums:
        raise InputError(
            f"{bundle.folder} has no bitstream yet.",
            "Run hwflow bitstream on a machine with Vivado, or use hwflow deploy --virtual.",
        )
    log, folder = deploy_log(run), f"hwflow/{digest(bundle.checksums)[:12]}"
    with _connection(destination) as ssh:
        password = ""
        if _sudo_asks(ssh, destination, log):
            password = ask_password(f"Password for sudo on {destination}: ")
        answer = ask_runtime(
            f"The deployment to {destination}",
            [*ssh, shlex.join(["sh", "-c", _INSTALL_AND_RUN, folder, *RUNTIME])],
            log,
            cwd=Path.cwd(),
            input=f"{password}\n".encode() + _archive(bundle),
            attended=True,
        )
    return {name: {**section, "folder": folder} for name, section in answer.items()}


@contextmanager
def _connection(destination: str) -> Iterator[list[str]]:
    """The start of an ssh command. All such commands share one connection, and so one login."""
    # Not TMPDIR: the path of a socket must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        options = [*_SSH_OPTIONS, f"ControlPersist={_TYPING_S}", f"ControlPath={scratch}/socket"]
        ssh = shlex.split(os.environ.get("HWFLOW_SSH") or "ssh")
        ssh += ["-T", *(f"-o{option}" for option in options)]
        try:
            yield [*ssh, "--", destination]
        finally:
            with suppress(ToolError):  # there is nothing to close if the login failed
                close = [*ssh, "-O", "exit", "--", destination]
                run_tool("ssh", close, log=Path(scratch, "log"), timeout_s=10, cwd=Path.cwd())


def _sudo_asks(ssh: list[str], destination: str, log: Path) -> bool:
    probe = [*ssh, shlex.join(["sh", "-c", _PROBE])]
    try:
        printed = run_tool(
            "ssh", probe, log=log, timeout_s=_TYPING_S, cwd=Path.cwd(), attended=True
        )
    except ToolError as error:
        raise ToolError(
            f"Could not log in to {destination}: {error.cause}",
            f"Make `ssh {destination}` work in a terminal first, and check the host key that it "
            f"shows. The log is {log}",
        ) from error
    return "sudo-is-free" not in printed


def _archive(bundle: Bundle) -> bytes:
    """The bundle's own files, and nothing else that lies in its folder."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1, dereference=True) as archive:
        for name in (*bundle.checksums, CHECKSUMS, NOTEBOOK):
            if (bundle.folder / name).exists():
                archive.add(bundle.folder / name, name, filter=_ownerless)
    return packed.getvalue()


def _ownerless(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Root's tar would give the files to whoever has the host user's number on the board."""
    member.uid, member.gid, member.uname, member.gname, member.mode = 0, 0, "", "", 0o644
    return member

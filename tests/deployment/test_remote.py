"""Deployment through the real ssh, to a real sshd on loopback that hosts the virtual board."""

import getpass
import json
import os
import select
import shlex
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from hwflow.compiler.build import Build
from hwflow.deployment.bundle import add_resources
from hwflow.deployment.remote import measure_remote
from hwflow.deployment.virtual import add_placeholders
from hwflow.simulation.verilator import obtain_simulator
from hwflow_board.bundle import Bundle
from hwflow_board.errors import InputError, ToolError
from tests.deployment.runs import board_variables, rewrite_bundle

PASSWORD = "it's \\a $ecret "
# A test may not change who can be root. Like PYNQ's sudo, this wants a password and drops the
# environment; it also notes every command line that it is given.
SUDO = f"""#!/bin/sh
echo "$@" >> "$HOME/sudo.log"
if [ ! -e "$HOME/no-password" ]; then
    [ "$1" = -S ] && IFS= read -r typed && [ "$typed" = {shlex.quote(PASSWORD)} ] ||
        {{ echo "sudo: 1 incorrect password attempt" >&2; exit 1; }}
fi
if [ "$1" = -S ]; then shift 3; else shift; fi
exec env -i HOME="$HOME" PATH=/usr/bin:/bin "$@"
"""


@dataclass
class Server:
    home: Path
    port: int

    @property
    def destination(self):
        return f"ssh://{getpass.getuser()}@127.0.0.1:{self.port}"

    def trust(self, key):
        public = (self.home / f"{key}.pub").read_text()
        (self.home / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {public}")

    def boot_as(self, board):
        exports = (f"export {k}={shlex.quote(v)}\n" for k, v in board_variables(board).items())
        (self.home / ".bash_profile").write_text("".join(exports))

    def logins(self):
        return (self.home / "sshd.log").read_text().count("Accepted publickey")


@pytest.fixture
def server(tmp_path, monkeypatch):
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not (sshd and shutil.which("ssh")):
        pytest.skip("OpenSSH's client and server are not installed")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # root's sshd needs it, and its service makes it
    with socket.create_server(("127.0.0.1", 0)) as free:
        server = Server(tmp_path / "home", free.getsockname()[1])
    home = server.home
    (home / "bin").mkdir(parents=True)
    (home / "bin/sudo").write_text(SUDO)
    (home / "bin/sudo").chmod(0o755)
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", home / key], check=True)
    server.trust("host")
    server.boot_as("Pynq-Z2")
    (home / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{server.port}\nHostKey {home}/host\nPidFile none\n"
        f"AuthorizedKeysFile {home}/user.pub\nAuthenticationMethods publickey\nStrictModes no\n"
        "PermitUserRC no\n"
        f"SetEnv HOME={home} PATH={home}/bin:/usr/bin:/bin\n"
    )
    (home / "ssh_config").write_text(
        f"IdentityFile {home}/user\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n"
        f"UserKnownHostsFile {home}/known_hosts\n"
    )
    monkeypatch.setenv("HWFLOW_SSH", shlex.join(["ssh", "-F", str(home / "ssh_config")]))
    log = home / "sshd.log"
    log.touch()
    with subprocess.Popen([sshd, "-D", "-f", home / "sshd_config", "-E", log]) as process:
        try:
            while "Server listening" not in log.read_text():
                if process.poll() is not None:
                    pytest.skip(f"sshd cannot run here: {log.read_text()}")
                time.sleep(0.02)
            yield server
        finally:
            process.terminate()


def test_one_login_copies_and_measures_and_no_password_is_left_behind(server, run):
    (run / "bundle/private.txt").write_text("not the bundle's")
    results = measure_remote(run, server.destination, lambda prompt: PASSWORD)
    assert list(results) == ["virtual_board"]
    assert (results["virtual_board"]["samples"], results["virtual_board"]["mismatches"]) == (300, 0)
    assert server.logins() == 1
    for record in (run / ".hwflow/deploy.log", server.home / "sudo.log"):
        assert "ecret" not in record.read_text()
    copy = server.home / results["virtual_board"]["folder"]
    assert Bundle.open(copy).checksums == Bundle.open(run / "bundle").checksums
    assert not (copy / "private.txt").exists()

    # Again, where sudo needs no password: damage is repaired, and the user's notebook is kept.
    assert (copy / "on_board.ipynb").read_text().startswith("{")
    (copy / "on_board.ipynb").write_text("edited")
    (copy / "test.npz").write_text("cut off")
    (server.home / "no-password").touch()
    results = measure_remote(run, server.destination, pytest.fail)
    assert results["virtual_board"]["mismatches"] == 0
    assert (copy / "on_board.ipynb").read_text() == "edited"


def test_the_regression_suite_takes_a_board_and_a_bundle_and_notices_a_change(server, run):
    (server.home / "no-password").touch()
    rewrite_bundle(run / "bundle", cycles_per_sample=49)
    add_placeholders(run / "bundle", obtain_simulator(Build.load(run / "hardware")))
    add_resources(run / "bundle", "synthesis", {"lut": 1050, "ff": 9, "bram18": 0, "dsp": 4})
    baselines = {
        "virtual_board": {"cycles_per_sample": 45, "latency_cycles": 84},
        "synthesis": {"lut": 1000, "ff": 9, "bram18": 0, "dsp": 4},
    }
    (run / "baselines.json").write_text(json.dumps(baselines))
    suite = Path(__file__).parents[1] / "regression"
    options = [f"--board={server.destination}", f"--bundle={run}", "-pno:cacheprovider"]
    command = [sys.executable, "-m", "pytest", suite, *options]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert "1 failed, 3 passed" in printed
    assert "test_hardware.py::test_cycles_keep_to_their_baseline" in printed
    assert server.logins() == 1


@pytest.mark.parametrize("known", ["another key", "no key"])
def test_an_unverified_host_gets_nothing(server, run, known):
    server.trust("user")
    if known == "no key":
        (server.home / "known_hosts").unlink()
    with pytest.raises(ToolError, match="Host key verification failed"):
        measure_remote(run, server.destination, pytest.fail)
    assert server.logins() == 0


def test_a_first_deployment_asks_about_the_host_and_sudo_in_the_terminal(server, run):
    (server.home / "known_hosts").unlink()
    config = server.home / "ssh_config"
    config.write_text(config.read_text().replace("BatchMode yes", ""))
    program = (
        "import os, pathlib, sys; os.login_tty(0);"
        "from hwflow.deployment.remote import measure_remote;"
        "print(measure_remote(pathlib.Path(sys.argv[1]), sys.argv[2]))"
    )
    user, terminal = os.openpty()
    command, shown = [sys.executable, "-c", program, run, server.destination], ""
    with subprocess.Popen(command, stdin=terminal) as process:
        os.close(terminal)
        try:
            for awaited, typed in (("(yes/no", "yes"), ("sudo on", PASSWORD), ("'folder'", "")):
                while awaited not in shown:
                    assert select.select([user], [], [], 120)[0], shown
                    shown += os.read(user, 4096).decode()
                os.write(user, f"{typed}\n".encode())
        finally:
            process.kill()
            os.close(user)
    assert "'mismatches': 0" in shown
    assert "ecret" not in shown


def test_a_wrong_password(server, run):
    with pytest.raises(ToolError, match="incorrect password"):
        measure_remote(run, server.destination, lambda prompt: "wrong")


def test_no_terminal_for_the_password(server, run):
    with pytest.raises(InputError, match="no terminal"):
        measure_remote(run, server.destination)


def test_the_boards_refusal_reaches_the_user(server, run):
    server.boot_as("ZCU104")
    with pytest.raises(InputError, match=r"this board is a ZCU104\.\nSet target\.board"):
        measure_remote(run, server.destination, lambda prompt: PASSWORD)


@pytest.mark.parametrize("destination", ["", "-V", "user@-V", "a b", "a;b", "user@"])
def test_a_bad_address_never_reaches_ssh(run, destination, monkeypatch):
    monkeypatch.setenv("HWFLOW_SSH", "false")
    with pytest.raises(InputError, match="not the address"):
        measure_remote(run, destination)


def test_a_bundle_without_a_bitstream_is_refused_before_logging_in(compiled, monkeypatch):
    monkeypatch.setenv("HWFLOW_SSH", "false")
    with pytest.raises(InputError, match="hwflow bitstream"):
        measure_remote(compiled, "user@127.0.0.1")

"""Running commands as plain processes, on this machine only."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest


def unavailable(reason):
    (pytest.fail if os.environ.get("FSDASK_REQUIRE_SHARED") else pytest.skip)(reason)


def need_namespaces(*options):
    if subprocess.run(f"unshare {' '.join(options)} true", shell=True).returncode:
        unavailable("needs unshare and root, with the right to create namespaces")


def free_ports(count):
    with ExitStack() as stack:
        servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        return [stack.enter_context(server).getsockname()[1] for server in servers]


def wait_until(condition):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def environment(**added):
    """Finds the programs beside this Python, and has none of the user's AWS or Dask variables."""
    kept = {name: os.environ[name] for name in os.environ if not name.startswith(("AWS", "DASK"))}
    return kept | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"} | added


def run(command, **variables):
    """Run a command to its end, which must be a success."""
    done = subprocess.run(
        command, env=environment(**variables), capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


class Servers:
    """Processes that run until the test ends."""

    def __init__(self, folder):
        self._folder, self._started = folder, []

    def start(self, command, **variables):
        process = psutil.Popen(command, cwd=self._folder, env=environment(**variables))
        self._started.append(process)

    def listening(self):
        """The (host, port) pairs that the servers and their children listen on."""
        assert all(process.poll() is None for process in self._started), "a server has ended"
        found = set()
        for process in self._family():
            with suppress(psutil.NoSuchProcess):
                sockets = process.net_connections()
                found |= {tuple(each.laddr) for each in sockets if each.status == "LISTEN"}
        return found

    def wait_for(self, port):
        wait_until(lambda: ("127.0.0.1", port) in self.listening())

    def close(self):
        for process in self._family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self._started:
            process.wait()

    def _family(self):
        alive = [process for process in self._started if process.poll() is None]
        return alive + [child for process in alive for child in process.children(recursive=True)]

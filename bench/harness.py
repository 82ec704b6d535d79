"""The program under test, its Postgres, and ways to measure them. Linux only: memory is read from /proc."""

import json
import math
import os
import secrets
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPResponse
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
PROGRAM = os.environ.get("NODELEDGER", str(PROJECT / "target/release/nodeledger"))
TOKEN = secrets.token_hex(32)
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def report(what: str, figure: str, met: bool | None = None) -> None:
    print(f"| {what} | {figure} | {'' if met is None else 'met' if met else 'MISSED'} |", flush=True)


def timed(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def percentile(values: Sequence[float], rank: int) -> float:
    return sorted(values)[math.ceil(len(values) * rank / 100) - 1]


def wait_until(passes: Callable[[], object], pause: float = 0.2) -> None:
    deadline = time.monotonic() + 3600
    while not passes():
        if time.monotonic() > deadline:
            raise TimeoutError("gave up waiting")
        time.sleep(pause)


def mebibytes(pid: int, file: str, field: str) -> float:
    try:
        lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024


def cpu_seconds(pid: int) -> float:
    """Of a process, with the children that it has waited for."""
    try:
        after_name = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1]
    except (FileNotFoundError, ProcessLookupError):
        return 0
    ticks = sum(map(int, after_name.split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


@dataclass
class Server:
    pid: int
    base: str
    data: Path

    def open(self, path: str, body: Iterable[bytes] | bytes | None = None, kind: str = "") -> HTTPResponse:
        request = urllib.request.Request(self.base + path, body, {"Authorization": f"Bearer {TOKEN}"})
        if kind:
            request.add_header("Content-Type", kind)
        reply: HTTPResponse = LOOPBACK.open(request)
        return reply

    def read(self, path: str) -> bytes:
        with self.open(path) as reply:
            return reply.read()

    def get(self, path: str) -> Any:
        return json.loads(self.read(f"/api/v1{path}"))

    def delete(self, path: str) -> None:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        LOOPBACK.open(urllib.request.Request(f"{self.base}/api/v1{path}", headers=headers, method="DELETE")).close()

    def psql_command(self) -> list[str]:
        socket_folder = f"{self.data}/postgres"
        return ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", socket_folder, "-U", "nodeledger", "postgres"]

    def sql(self, statements: str) -> str:
        command = self.psql_command()
        text = f"SET timezone = 'UTC'; {statements}"
        return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()

    def peak_memory(self) -> float:
        return mebibytes(self.pid, "status", "VmHWM")

    def postgres_processes(self) -> list[int]:
        pid = int((self.data / "postgres/data/postmaster.pid").read_text().split()[0])
        return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]

    def postgres_memory(self) -> float:
        """Of all its processes, with shared pages counted once."""
        return sum(mebibytes(process, "smaps_rollup", "Pss") for process in self.postgres_processes())

    def cpu_seconds(self) -> float:
        """Of the program and its Postgres together."""
        return sum(map(cpu_seconds, [self.pid, *self.postgres_processes()]))


@contextmanager
def serve(data: Path, *arguments: str) -> Iterator[Server]:
    """Runs it with its embedded Postgres, cut off from the user's kubeconfig and from the clouds."""
    variables = {"PATH": os.environ["PATH"], "HOME": str(data), "NODELEDGER_ADMIN_TOKEN": TOKEN}
    variables |= {"NODELEDGER_OFFLINE": "true", "NODELEDGER_LOG": "nodeledger=error"}
    variables |= {f"NODELEDGER_{kind}_RETENTION_DAYS": "400" for kind in ["EVENT", "POD"]}
    if arenas := os.environ.get("MALLOC_ARENA_MAX"):
        variables["MALLOC_ARENA_MAX"] = arenas
    command = [PROGRAM, *arguments, "--listen", "127.0.0.1:0", "--data-dir", str(data)]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Server(process.pid, process.stdout.readline().split()[-1], data)
        finally:
            process.terminate()
            process.wait()

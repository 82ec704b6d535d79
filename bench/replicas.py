"""How long a cluster goes unwatched when its replica is killed or frozen."""

import os
import signal
import tempfile
import time
from pathlib import Path

from .cluster import control_plane
from .harness import Server, report, serve, wait_until


def take_over(folder: Path, host: Server, blow: signal.Signals) -> float:
    host.sql(f"CREATE DATABASE {blow.name}")
    url = f"postgres://nodeledger@localhost/{blow.name.lower()}?host={host.data}/postgres"
    flags = ["--database-url", url, "--kubeconfig", f"{folder}/rig/kubeconfig"]
    with serve(folder, *flags) as first:
        wait_until(lambda: first.get("/clusters/rig")["status"] == "ok")
        with serve(folder, *flags) as second:
            time.sleep(2)  # a gap within one second would not be recorded
            os.kill(first.pid, blow)
            started = time.monotonic()
            try:
                wait_until(lambda: any(gap["to"] for gap in second.get("/gaps")["items"]))
                return time.monotonic() - started
            finally:
                os.kill(first.pid, signal.SIGKILL)


def run(_: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as data:
        with control_plane(Path(folder) / "rig"), serve(Path(data)) as host:
            time.sleep(10)  # just after Postgres has started, replicas wait for each other
            killed, frozen = [take_over(Path(folder), host, blow) for blow in [signal.SIGKILL, signal.SIGSTOP]]
    report(
        "Another replica has the cluster",
        f"{killed:.0f} s after a kill; {frozen:.0f} s after a freeze",
        max(killed, frozen) <= 30,
    )

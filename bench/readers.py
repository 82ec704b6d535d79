"""How soon a new Node is stored while forty readers are stuck on a locked table."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Event, Thread
from urllib.error import HTTPError

from . import objects
from .cluster import control_plane
from .harness import Server, report, serve, timed, wait_until

READERS = 40
NEW_NODES = 10


@contextmanager
def locked_audit_log(server: Server) -> Iterator[None]:
    with subprocess.Popen(server.psql_command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as psql:
        assert psql.stdin and psql.stdout
        print("BEGIN; LOCK TABLE audit_entries; SELECT 'locked';", file=psql.stdin, flush=True)
        assert psql.stdout.readline().strip() == "locked"
        yield


def keep_reading(server: Server, stop: Event) -> None:
    """A reader that is refused asks again at once, so that forty are always waiting."""
    while not stop.is_set():
        try:
            server.get("/audit")
        except HTTPError as refusal:
            assert refusal.code == 503


def seconds_to_store(server: Server, rig: Path, number: int) -> float:
    """The time includes kubectl's own, since the Node exists before kubectl ends."""
    node = objects.node(number)
    node["metadata"] = {"name": node["metadata"]["name"]}
    kubectl = [f"{rig}/kubectl", f"--kubeconfig={rig}/kubeconfig", "create", "--raw=/api/v1/nodes", "--filename=-"]
    find_node = f"SELECT id FROM nodes WHERE name = '{node['metadata']['name']}'"

    started = time.monotonic()
    subprocess.run(kubectl, input=json.dumps(node), text=True, check=True, stdout=subprocess.DEVNULL)
    wait_until(lambda: server.sql(find_node), pause=0.02)
    return time.monotonic() - started


def measure(server: Server, rig: Path) -> None:
    stop = Event()
    readers = [Thread(target=keep_reading, args=(server, stop)) for _ in range(READERS)]
    store_times = []
    ready_times = []
    with locked_audit_log(server):
        try:
            for reader in readers:
                reader.start()
            wait_until(lambda: int(server.sql("SELECT count(*) FROM pg_locks WHERE NOT granted")) >= 8)
            for number in range(NEW_NODES):
                store_times.append(seconds_to_store(server, rig, number))
                # Any status but 200 raises an error.
                ready_times.append(timed(partial(server.read, "/readyz")))
                time.sleep(1)
        finally:
            stop.set()
    for reader in readers:
        reader.join()

    slowest = max(store_times)
    figure = f"at most {slowest * 1000:.0f} ms; /readyz in at most {max(ready_times) * 1000:.0f} ms"
    report(f"A new Node is stored while {READERS} readers are stuck", figure, slowest <= 1)


def run(_: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as data:
        rig = Path(folder) / "rig"
        with control_plane(rig), serve(Path(data), "--kubeconfig", f"{rig}/kubeconfig") as server:
            wait_until(lambda: server.get("/clusters/rig")["status"] == "ok")
            measure(server, rig)

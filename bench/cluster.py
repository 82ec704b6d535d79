"""The first sync of a large cluster, and the steady state after it."""

import base64
import http.client
import itertools
import json
import shutil
import ssl
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from . import objects
from .harness import LOOPBACK, PROJECT, Server, percentile, report, serve, timed, wait_until

NODES, PODS = 5_000, 50_000
CHANGES_PER_SECOND, SECONDS = 50, 20


@contextmanager
def control_plane(rig: Path) -> Iterator[None]:
    subprocess.run([PROJECT / "scripts/kube-rig", "up", rig], check=True, stdout=subprocess.DEVNULL)
    try:
        yield
    finally:
        subprocess.run([PROJECT / "scripts/kube-rig", "down", rig], check=True)


def put_into_etcd(rig: Path, batch: list[tuple[str, objects.Object]]) -> None:
    """Each object comes with its folder in the registry."""
    url = f"http://127.0.0.1:{(rig / 'ports').read_text().split()[1]}/v3/kv/txn"
    pairs = [(f"/registry/{folder}/{body['metadata']['name']}", json.dumps(body)) for folder, body in batch]
    encoded = [[base64.b64encode(text.encode()).decode() for text in pair] for pair in pairs]
    puts = [{"requestPut": {"key": key, "value": value}} for key, value in encoded]
    LOOPBACK.open(url, json.dumps({"success": puts}).encode()).read()


def load(rig: Path) -> None:
    """Straight into etcd, which takes two minutes where the API server takes twenty."""
    nodes = (("minions", objects.node(number)) for number in range(NODES))
    everything = itertools.chain(nodes, (("pods/default", objects.pod(number, NODES)) for number in range(PODS)))
    while batch := list(itertools.islice(everything, 100)):
        put_into_etcd(rig, batch)
    (rig / "loaded").touch()


class Kubelets:
    def __init__(self, rig: Path) -> None:
        trust = ssl.create_default_context(cafile=rig / "ca.crt")
        self.api = http.client.HTTPSConnection("127.0.0.1", int((rig / "ports").read_text().split()[0]), context=trust)
        self.token = (rig / "tokens.csv").read_text().split(",")[0]

    def patch(self, path: str, body: objects.Object) -> None:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/strategic-merge-patch+json"}
        self.api.request("PATCH", f"/api/v1/{path}/status", json.dumps(body), headers)
        reply = self.api.getresponse()
        text = reply.read()
        assert reply.status == 200, text


def first_sync(rig: Path, data: Path) -> None:
    def read_lists() -> None:
        for kind in ["nodes", "pods"]:
            command = [f"{rig}/kubectl", f"--kubeconfig={rig}/kubeconfig", "get", "--raw", f"/api/v1/{kind}"]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    read_lists()  # so that neither side meets cold caches
    floor = timed(read_lists)
    with serve(data, "--kubeconfig", f"{rig}/kubeconfig") as server:
        started = time.monotonic()
        wait_until(lambda: server.get("/nodes?limit=1")["items"])
        first_nodes = time.monotonic() - started
        assert b"node-" in server.read("/nodes")
        pods_then = int(server.sql("SELECT count(*) FROM pods"))
        wait_until(lambda: server.get("/clusters/rig")["status"] == "ok", pause=0.5)
        wall = time.monotonic() - started
        assert server.sql("SELECT (SELECT count(*) FROM nodes), count(object_id) FROM pods") == f"{NODES}|{PODS}"
        report("First sync", f"{wall:.1f} s; kubectl {floor:.1f} s; {wall / floor:.2f} times", wall <= 1.5 * floor)
        report("First nodes on the page", f"{first_nodes:.1f} s, with {pods_then:,} Pods stored", pods_then < PODS)
        memory = server.peak_memory()
        report("Peak memory", f"{memory:.0f} MiB; Postgres {server.postgres_memory():.0f} MiB", memory <= 150)
        heartbeats(server, Kubelets(rig))
        changes(server, Kubelets(rig))


def heartbeats(server: Server, kubelets: Kubelets) -> None:
    def rows_written() -> Counter[str]:
        time.sleep(12)  # Postgres publishes its counts late
        # These are written by the clock, whatever the cluster does. A change of costs would show in stale_spans.
        tables = "pg_stat_user_tables WHERE relname NOT IN ('leases', 'watches', 'jobs', 'allocations', 'pod_rollups')"
        by_table: Counter[str] = Counter()
        for line in server.sql(f"SELECT relname, n_tup_ins + n_tup_upd + n_tup_del FROM {tables}").splitlines():
            table, rows = line.split("|")
            by_table[table] = int(rows)
        return by_table

    def renewals() -> int:
        return int(server.sql("SELECT n_tup_upd FROM pg_stat_user_tables WHERE relname = 'leases'"))

    # Half a minute after connecting, each CRD that the cluster lacks is recorded once as an empty list.
    wait_until(lambda: server.sql("SELECT count(*) FROM watches WHERE watched_until IS NULL") == "0")
    wait_until(lambda: server.sql("SELECT count(*) FROM stale_spans") == "0")
    before, renewed, started = rows_written(), renewals(), time.monotonic()
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    for number in range(300):
        kubelets.patch(
            f"nodes/node-{number}", {"status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": now}]}}
        )
        name = objects.pod(number, NODES)["metadata"]["name"]
        kubelets.patch(
            f"namespaces/default/pods/{name}", {"status": {"conditions": [{"type": "Ready", "lastProbeTime": now}]}}
        )
    written = rows_written() - before
    # Every batch renews the lease. The probe sends one every 3 s, and each watch one at the end of its term.
    elapsed = time.monotonic() - started
    by_the_clock = int(elapsed / 3) + 4 + int(elapsed / 15 + 1) + 4 * int(elapsed / 50 + 1)
    extra_renewals = renewals() - renewed - by_the_clock
    if extra_renewals > 0:
        written["leases"] = extra_renewals
    figure = ", ".join(f"{rows} in {table}" for table, rows in written.items()) or "0"
    report("Rows written for 300 heartbeats and 300 Pod updates", figure, not written)


def changes(server: Server, kubelets: Kubelets) -> None:
    version, total = f"v1.34.{int(time.time())}", CHANGES_PER_SECOND * SECONDS
    ids = dict(line.split("|") for line in server.sql("SELECT name, id FROM nodes").splitlines())

    def delay(name: str, made: float) -> float:
        wait_until(lambda: server.get(f"/nodes/{ids[name]}")["kubelet_version"] == version, pause=0.05)
        return time.monotonic() - made

    started, samples = time.monotonic(), []
    with ThreadPoolExecutor(16) as watchers:
        for number in range(total):
            time.sleep(max(0, started + number / CHANGES_PER_SECOND - time.monotonic()))
            kubelets.patch(f"nodes/node-{number}", {"status": {"nodeInfo": {"kubeletVersion": version}}})
            if number % 5 == 0:
                samples.append(watchers.submit(delay, f"node-{number}", time.monotonic()))
        rate = total / (time.monotonic() - started)
    p99 = percentile([sample.result() for sample in samples], 99)
    report(
        f"A change is in the API, at {rate:.0f} a second", f"p99 {p99 * 1000:.0f} ms", p99 <= 1 and round(rate) >= 49
    )


def run(folder: Path) -> None:
    rig, data = folder / "rig", folder / "synced"
    if not (rig / "loaded").exists():
        with control_plane(rig):
            load(rig)
    shutil.rmtree(data, ignore_errors=True)
    with control_plane(rig):
        first_sync(rig, data)

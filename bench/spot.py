"""Repricing spot nodes from a long history of prices."""

import json
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from . import objects
from .cluster import Kubelets, control_plane, put_into_etcd
from .harness import Server, report, serve, wait_until

NODES = 30
AGE = timedelta(days=80)
ZONES = "abc"
# One price in 20 is of the nodes' region.
REGIONS = ["us-east-1", *(f"elsewhere-{number}" for number in range(19))]
HEADER = "cloud,region,zone,instance_type,os,capacity_type,price_per_hour,currency,as_of\n"


@dataclass
class Outcome:
    lines: int
    cpu_seconds: float
    slowest_health_check: float
    slowest_change: float
    cpu_seconds_for_one_more: float


def spot_node(number: int, created_at: datetime) -> objects.Object:
    node = objects.node(number)
    node["metadata"]["creationTimestamp"] = f"{created_at:%FT%TZ}"
    node["metadata"]["labels"]["karpenter.sh/capacity-type"] = "spot"
    return node


def price_row(region: str, zone: str, number: int, at: datetime) -> str:
    return f"aws,{region},{region}{zone},m5.xlarge,linux,spot,0.0{600 + number % 397},USD,{at:%FT%TZ}\n"


def history(prices: int, start: datetime) -> bytes:
    rows = [HEADER]
    for number in range(prices):
        turn, place = divmod(number, len(REGIONS))
        rows.append(price_row(REGIONS[place], ZONES[turn % len(ZONES)], turn, start + AGE * number / prices))
    return "".join(rows).encode()


def is_settled(server: Server) -> bool:
    waiting = """
        SELECT EXISTS (SELECT FROM reprice_queue) OR EXISTS (SELECT FROM price_changes)
            OR EXISTS (SELECT FROM ledgers WHERE fees_stale OR rolled_until = '-infinity')"""
    return server.sql(waiting) == "f"


def cpu_seconds_to_import(server: Server, file: bytes) -> float:
    before = server.cpu_seconds()
    with server.open("/api/v1/prices/import", file) as reply:
        assert json.load(reply)["live_nodes_priced"] > 0
    wait_until(lambda: is_settled(server), pause=0.5)
    return server.cpu_seconds() - before


@contextmanager
def health_checks(server: Server) -> Iterator[list[float]]:
    """Asks /healthz 20 times a second, and gives the time of each answer. One that fails counts as endless."""
    times: list[float] = []
    done = threading.Event()

    def check() -> None:
        while not done.wait(0.05):
            started = time.monotonic()
            try:
                server.read("/healthz")
                times.append(time.monotonic() - started)
            except OSError:
                times.append(float("inf"))

    checker = threading.Thread(target=check)
    checker.start()
    try:
        yield times
    finally:
        done.set()
        checker.join()


def seconds_to_see_a_change(server: Server, kubelets: Kubelets) -> float:
    version = f"v1.34.{time.monotonic_ns()}"
    started = time.monotonic()
    kubelets.patch("nodes/node-0", {"status": {"nodeInfo": {"kubeletVersion": version}}})
    stored = f"SELECT 1 FROM nodes WHERE kubelet_version = '{version}'"
    wait_until(lambda: server.sql(stored), pause=0.05)
    return time.monotonic() - started


def slowest_change_while_deleting(server: Server, rig: Path) -> float:
    """Deleting every import reprices every node, and meanwhile one of them keeps changing."""
    sources = [source["id"] for source in server.get("/prices/sources")["items"]]

    def delete_all() -> None:
        for source in sources:
            server.delete(f"/prices/sources/{source}")

    deleter = threading.Thread(target=delete_all)
    deleter.start()
    kubelets = Kubelets(rig)
    times = [seconds_to_see_a_change(server, kubelets)]
    while deleter.is_alive() or not is_settled(server):
        times.append(seconds_to_see_a_change(server, kubelets))
    return max(times)


def measure(rig: Path, prices: int, start: datetime) -> Outcome:
    with tempfile.TemporaryDirectory() as data, serve(Path(data), "--kubeconfig", f"{rig}/kubeconfig") as server:
        wait_until(lambda: server.get("/overview")["live_nodes"] == NODES and is_settled(server))
        with health_checks(server) as times:
            cpu_seconds = cpu_seconds_to_import(server, history(prices, start))
            lines = int(server.sql("SELECT count(*) FROM cost_lines WHERE kind = 'compute'"))
            newest = HEADER + price_row(REGIONS[0], ZONES[0], 398, datetime.now(UTC))
            one_more = cpu_seconds_to_import(server, newest.encode())
            slowest_change = slowest_change_while_deleting(server, rig)
    return Outcome(lines, cpu_seconds, max(times), slowest_change, one_more)


def run(_: Path) -> None:
    start = datetime.now(UTC).replace(microsecond=0) - AGE
    with tempfile.TemporaryDirectory() as folder, control_plane(Path(folder)):
        rig = Path(folder)
        put_into_etcd(rig, [("minions", spot_node(number, start)) for number in range(NODES)])
        earlier: Outcome | None = None
        for prices in [2_000, 8_000, 32_000, 128_000]:
            outcome = measure(rig, prices, start)
            title = f"{prices:,} spot prices, {outcome.lines:,} cost lines"
            work = f"{outcome.cpu_seconds:.2f} s of CPU; one more price {outcome.cpu_seconds_for_one_more:.2f} s"
            if earlier is None:
                report(title, work)
            else:
                growth = outcome.cpu_seconds / earlier.cpu_seconds
                report(title, f"{work}; {growth:.1f} times a quarter of the prices", growth <= 6)
            slowest = outcome.slowest_health_check
            report("The slowest answer of /healthz meanwhile", f"{slowest * 1000:.0f} ms", slowest < 1)
            report("The slowest change of a Node to be stored", f"{outcome.slowest_change:.2f} s")
            earlier = outcome

"""Costs by namespace and workload over a month of a busy fleet, beside the same fleet with ten times the pod runs."""

import csv
import io
import json
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path

from .harness import Server, percentile, report, serve, timed, wait_until
from .history import model_rows

REQUESTS = 60


@dataclass(frozen=True)
class Fleet:
    name: str
    nodes: int
    tasks_a_day: int
    bare_tasks: bool = False


BUSY = Fleet("pods-1x", nodes=1_700, tasks_a_day=26_700)
TEN_TIMES = Fleet("pods-10x", nodes=1_700, tasks_a_day=404_500)
# 2.5 tasks a minute, and a few more for those that are bound as their node goes.
UNNAMED_TASKS = Fleet("pods-bare", nodes=42, tasks_a_day=3_610, bare_tasks=True)

# Each path with its target in ms, if it has one.
PATHS: dict[str, int | None] = {
    "/api/v1/costs?group_by=namespace": 100,
    "/api/v1/costs?group_by=workload": 100,
    "/api/v1/costs?group_by=namespace&from=now-30d": 100,
    "/api/v1/costs?group_by=workload&from=now-30d": 100,
    "/costs?namespace=team-7&group_by=workload": 200,
    "/costs?namespace=airflow&group_by=workload": 200,
    "/api/v1/costs?group_by=pod_label:team": None,
    "/api/v1/costs?group_by=namespace&step=hour": None,
    "/api/v1/costs/comparison": None,
    "/api/v1/costs/churn?from=now-30d": None,
    "/pods": None,
}


def await_rollups(server: Server) -> None:
    """Plays the tasks that were due meanwhile, until the rollups have caught up with them."""

    def has_caught_up() -> bool:
        server.sql("CALL bench.play()")
        return "t" == server.sql("""
            SELECT count(*) = 7 FROM allocations a JOIN ledgers USING (cluster_id)
            WHERE allocated_until > now() - interval '100 s' AND rolled_until > now() - interval '62 minutes'
              AND NOT EXISTS (SELECT FROM stale_spans WHERE cluster_id = a.cluster_id AND starts_at < allocated_until)
            """)

    wait_until(has_caught_up, pause=3)


def loaded(folder: Path, fleet: Fleet) -> Path:
    data = folder / fleet.name
    if (data / "loaded").exists():
        return data

    shutil.rmtree(data, ignore_errors=True)
    variables = f"""{model_rows()}
        \\set slots {fleet.nodes}
        \\set tasks_a_day {fleet.tasks_a_day}
        \\set bare_tasks {fleet.bare_tasks}
        """
    with serve(data) as server:
        server.sql(variables + Path(__file__).with_suffix(".sql").read_text())
        seconds = timed(partial(await_rollups, server))
        server.sql("VACUUM ANALYZE; CHECKPOINT")
        runs = int(server.sql("SELECT count(*) FROM pods"))
        sizes = server.sql("""
            SELECT string_agg(name || ' ' || pg_size_pretty(pg_total_relation_size(name)), ', ')
            FROM unnest('{pods,pod_rollups,churn_rollups}'::text[]) name""")
        memory = f"peak memory {server.peak_memory():.0f} MiB"
        report(f"Summing {runs:,} pod runs in the background", f"{seconds:.0f} s; {memory}; {sizes}")
    (data / "loaded").touch()
    return data


def assert_parts_add_up(server: Server) -> None:
    end = (datetime.now(UTC) - timedelta(seconds=5)).strftime("%FT%TZ")
    totals = [server.get(f"/costs?to={end}&group_by={by}")["total"]["cost"] for by in ["namespace", "workload"]]
    whole = server.get(f"/costs?to={end}")["total"]["cost"]
    assert totals == [whole, whole], (totals, whole)


def namespace_variable(server: Server) -> bytes:
    now = datetime.now(UTC)
    dates = {"from": (now - timedelta(days=30)).isoformat(), "to": now.isoformat()}
    body = json.dumps({"payload": {"target": "namespace"}, "range": dates}).encode()
    with server.open("/grafana/variable", body, "application/json") as reply:
        return reply.read()


def compare(what: str, target: int | None, servers: list[Server], request: Callable[[Server], object]) -> None:
    """The servers take turns, and their tasks go on starting and ending meanwhile."""
    times: list[list[float]] = [[] for _ in servers]
    for _ in range(REQUESTS + 1):
        for server, of_server in zip(servers, times, strict=True):
            server.sql("CALL bench.play()")
            of_server.append(timed(partial(request, server)) * 1000)

    busy, ten_times = [percentile(of_server[1:], 95) for of_server in times]
    is_met = None if target is None else busy < target and ten_times <= 2 * busy
    report(what, f"p95 {busy:.0f} ms; with ten times the runs {ten_times:.0f} ms", is_met)


def export_unnamed_tasks(folder: Path) -> None:
    with serve(loaded(folder, UNNAMED_TASKS)) as server:
        await_rollups(server)
        end = (datetime.now(UTC) - timedelta(minutes=1)).replace(microsecond=0)
        query = f"/costs?from={end - timedelta(weeks=4):%FT%TZ}&to={end:%FT%TZ}"
        started = time.monotonic()
        file = server.read(f"/api/v1{query}&group_by=workload&format=csv")
        seconds = time.monotonic() - started

        rows = list(csv.DictReader(io.StringIO(file.decode())))
        whole = Decimal(server.get(query)["items"][0]["cost"])
        assert sum(Decimal(row["cost"]) for row in rows) == whole
        tasks = sum(row["workload"].startswith("airflow/Pod/") for row in rows)
        page = timed(partial(server.read, f"{query}&group_by=workload"))
        figure = f"{seconds:.1f} s; its page {page:.1f} s; peak memory {server.peak_memory():.0f} MiB"
        report(f"Exporting four weeks with {tasks:,} task pods by workload", figure, tasks >= 101_000)


def run(folder: Path) -> None:
    busy_data = loaded(folder, BUSY)
    ten_times_data = loaded(folder, TEN_TIMES)
    with serve(busy_data) as busy, serve(ten_times_data) as ten_times:
        servers = [busy, ten_times]
        for server in servers:
            await_rollups(server)
            assert_parts_add_up(server)
        for path, target in PATHS.items():
            compare(f"`{path}`", target, servers, partial(Server.read, path=path))
        compare("Grafana's variable `namespace`", None, servers, namespace_variable)
    export_unnamed_tasks(folder)

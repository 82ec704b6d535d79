"""Times `nodeledger plan` on the work of Karpenter's own scheduling benchmark."""

import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .harness import PROGRAM, report

# What Karpenter v1.13's scheduler plans in a second on 2 cores, by the number of pods.
KARPENTER_PODS_PER_SECOND = {5_000: 358, 20_000: 256}
RUNS = 5
TYPES = 400
ZONE = "topology.kubernetes.io/zone"
HOSTNAME = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
KINDS = ["plain", "zonal-spread", "host-spread", "zonal-affinity", "host-anti-affinity"]

Manifest = dict[str, Any]

POOL: Manifest = {
    "apiVersion": "karpenter.sh/v1",
    "kind": "NodePool",
    "metadata": {"name": "general"},
    "spec": {
        "template": {
            "spec": {
                "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
                "requirements": [],
            }
        }
    },
}


def instance_type(cpus: int) -> Manifest:
    size = {"cpu": str(cpus), "memory": f"{2 * cpus}Gi", "pods": str(10 * cpus)}
    return {
        "name": f"size.{cpus}",
        "labels": {"kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux"},
        "capacity": size,
        "allocatable": size,
        "zones": ["zone-1", "zone-2", "zone-3"],
        "price_per_hour": {"on-demand": f"{cpus * 0.05:.2f}", "spot": f"{cpus * 0.02:.2f}"},
    }


def pod(number: int, kind: str, extra_kibibytes: int, draw: random.Random) -> Manifest:
    millicores = draw.choice([100, 250, 500, 1_000, 1_500])
    kibibytes = draw.choice([100, 256, 512, 1_024, 2_048, 4_096]) * 1_024 + extra_kibibytes
    requests = {"cpu": f"{millicores}m", "memory": f"{kibibytes}Ki"}
    spec: Manifest = {"containers": [{"name": "main", "resources": {"requests": requests}}]}
    labels = {"group": draw.choice("abcdefg")}

    if kind in ("zonal-spread", "host-spread"):
        spread = {
            "maxSkew": 1,
            "topologyKey": ZONE if kind == "zonal-spread" else HOSTNAME,
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": {"group": draw.choice("abcdefg")}},
        }
        spec["topologySpreadConstraints"] = [spread]
    elif kind == "zonal-affinity":
        labels = {"company": draw.choice("abcdefg")}
        term = {"topologyKey": ZONE, "labelSelector": {"matchLabels": labels}}
        spec["affinity"] = {"podAffinity": {REQUIRED: [term]}}
    elif kind == "host-anti-affinity":
        labels = {"app": "alone"}
        term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": labels}}
        spec["affinity"] = {"podAntiAffinity": {REQUIRED: [term]}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"pod-{number}", "labels": labels}, "spec": spec}


def write_work(file: Path, pod_count: int, all_different: bool) -> None:
    """Each pod is a document of its own, so the planner has to find out which are equal."""
    draw = random.Random(1)
    with file.open("w") as output:
        print(json.dumps(POOL), file=output)
        for number in range(pod_count):
            kind = KINDS[number * len(KINDS) // pod_count]
            extra_kibibytes = number if all_different else 0
            print(json.dumps(pod(number, kind, extra_kibibytes, draw)), file=output)


@dataclass
class Run:
    solving_seconds: float
    whole_seconds: float
    peak_mebibytes: float
    launches: int


def plan_once(work: Path, catalog: Path, pod_count: int) -> Run:
    command = [PROGRAM, "plan", str(work), "--catalog", str(catalog), "--output", "json", "--timings"]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile("w+") as errors:
        started = time.monotonic()
        process = subprocess.Popen(command, stdout=output, stderr=errors, env={"NODELEDGER_OFFLINE": "true"})
        _, status, usage = os.wait4(process.pid, 0)
        whole_seconds = time.monotonic() - started
        errors.seek(0)
        message = errors.read()
        timing = re.search(r"solve=([\d.]+)", message)
        assert status == 0 and timing, message
        output.seek(0)
        launches = json.load(output)["launches"]
    assert sum(launch["pods"] for launch in launches) == pod_count
    return Run(float(timing[1]), whole_seconds, usage.ru_maxrss / 1_024, len(launches))


def measure(folder: Path, pod_count: int, all_different: bool) -> None:
    work = folder / "work.json"
    write_work(work, pod_count, all_different)
    runs = [plan_once(work, folder / "catalog.json", pod_count) for _ in range(RUNS)]

    solving_seconds = statistics.median(run.solving_seconds for run in runs)
    whole_seconds = statistics.median(run.whole_seconds for run in runs)
    peak = max(run.peak_mebibytes for run in runs)
    pods_per_second = pod_count / solving_seconds
    times_as_fast = pods_per_second / KARPENTER_PODS_PER_SECOND[pod_count]
    report(
        f"Planning {pod_count:,} pods{', all different' if all_different else ''}",
        f"{runs[0].launches:,} nodes in {solving_seconds * 1_000:.0f} ms, {pods_per_second:,.0f} pods a second, "
        f"{times_as_fast:.0f} times Karpenter; the whole command {whole_seconds:.2f} s and {peak:.0f} MiB",
        None if all_different else times_as_fast >= 100 and peak < 200,
    )


def run(_: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        catalog = [instance_type(cpus) for cpus in range(1, TYPES + 1)]
        (folder / "catalog.json").write_text(json.dumps(catalog))
        for all_different in [False, True]:
            for pod_count in KARPENTER_PODS_PER_SECOND:
                measure(folder, pod_count, all_different)

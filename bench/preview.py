"""Previews of changes that drift every node of a large cluster."""

import itertools
import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from . import objects
from .cluster import NODES, PODS, control_plane, put_into_etcd
from .harness import Server, report, serve, wait_until
from .objects import Object

TARGET_SECONDS, RUNS = 2, 5
POD_BUDGETS = 500
VCPUS_BY_SIZE = {"large": 2, "xlarge": 4} | {f"{times}xlarge": 4 * times for times in [2, 4, 8, 12, 16, 24]}
GIB_PER_VCPU = {"c": 2, "m": 4, "r": 8}
CLASS_REFERENCE = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
ON_DEMAND = {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]}


def definition(kind: str, plural: str, group: str) -> Object:
    """A CRD that takes any object."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def node_class() -> Object:
    spec = {
        "role": "nodes",
        "amiSelectorTerms": [{"alias": "al2023@latest"}],
        "subnetSelectorTerms": [{"id": "subnet-1"}],
        "securityGroupSelectorTerms": [{"id": "sg-1"}],
    }
    return {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}, "spec": spec}


def pool(*requirements: Object, tier: str = "silver", budgets: list[Object] | None = None) -> Object:
    node_spec = {"nodeClassRef": CLASS_REFERENCE, "requirements": [ON_DEMAND, *requirements]}
    spec = {
        "template": {"metadata": {"labels": {"tier": tier}}, "spec": node_spec},
        "disruption": {"consolidateAfter": "5m", "budgets": budgets or [{"nodes": "10%"}]},
    }
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "general"}, "spec": spec}


def claim_of(node: Object) -> Object:
    states = objects.conditions("Launched", "Registered", "Initialized", "Ready")
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": objects.metadata(f"claim-{node['metadata']['name']}", 10, labels=node["metadata"]["labels"]),
        "spec": {"nodeClassRef": CLASS_REFERENCE, "requirements": [ON_DEMAND]},
        "status": {
            "providerID": node["spec"]["providerID"],
            "nodeName": node["metadata"]["name"],
            "conditions": states,
        },
    }


def pod_budget(number: int) -> Object:
    """One in fifty allows no eviction."""
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": objects.metadata(f"budget-{number}", 1, namespace="default"),
        "spec": {"selector": {"matchLabels": {"app": f"app-{number}"}}, "maxUnavailable": min(number % 50, 1)},
        "status": {"disruptionsAllowed": min(number % 50, 1)},
    }


def stored_objects(nodes: int, pods: int) -> Iterator[tuple[str, Object]]:
    """Each with its folder in the registry."""
    for number in range(nodes):
        node = objects.node(number)
        node["metadata"]["labels"] |= {"karpenter.sh/nodepool": "general", "karpenter.sh/initialized": "true"}
        yield "minions", node
        yield "karpenter.sh/nodeclaims", claim_of(node)
    for number in range(pods):
        yield "pods/default", objects.pod(number, nodes)
    for number in range(POD_BUDGETS):
        yield "poddisruptionbudgets/default", pod_budget(number)


def load(rig: Path, nodes: int, pods: int) -> None:
    def kubectl(*arguments: str, items: list[Object]) -> None:
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        command = [f"{rig}/kubectl", f"--kubeconfig={rig}/kubeconfig", *arguments, "--filename=-"]
        subprocess.run(command, input=listed, text=True, check=True, stdout=subprocess.DEVNULL)

    definitions = [
        definition("NodePool", "nodepools", "karpenter.sh"),
        definition("NodeClaim", "nodeclaims", "karpenter.sh"),
        definition("EC2NodeClass", "ec2nodeclasses", "karpenter.k8s.aws"),
    ]
    kubectl("apply", items=definitions)
    kubectl("wait", "--for=condition=Established", items=definitions)
    kubectl("apply", items=[node_class(), pool()])

    everything = stored_objects(nodes, pods)
    while batch := list(itertools.islice(everything, 100)):
        put_into_etcd(rig, batch)
    (rig / "loaded").touch()


def import_types(server: Server) -> list[str]:
    """Makes 720 types known, with prices on demand and on spot, and returns their names."""
    names = []
    types = ["instance_type,vcpus,memory_mib,arch"]
    prices = ["cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of"]
    variants = list(itertools.product(range(5, 10), ["", "a", "i", "d", "ad", "n"]))
    for category, (place, (generation, suffix)), size in itertools.product("cmr", enumerate(variants), VCPUS_BY_SIZE):
        name, vcpus = f"{category}{generation}{suffix}.{size}", VCPUS_BY_SIZE[size]
        price = vcpus * (0.036 + 0.003 * GIB_PER_VCPU[category] + 0.0002 * place)
        names.append(name)
        types.append(f"{name},{vcpus},{vcpus * GIB_PER_VCPU[category] * 1024},amd64")
        prices.append(f"aws,us-east-1,{name},linux,on-demand,{price:.4f},USD,2020-01-01")
        prices.append(f"aws,us-east-1,{name},linux,spot,{price / 3:.4f},USD,2020-01-01")

    server.open("/api/v1/instance-types/import?cloud=aws", "\n".join(types).encode(), "text/csv").close()
    server.open("/api/v1/prices/import", "\n".join(prices).encode(), "text/csv").close()
    return names


def changes(type_names: list[str]) -> dict[str, Object]:
    other_types = [name for name in type_names if not name.startswith("m5.")][:700]
    by_type = {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": other_types}
    harmless = [{"key": f"example.com/fact-{fact}", "operator": "NotIn", "values": ["no"]} for fact in range(97)]
    without_m5 = {"key": "karpenter.k8s.aws/instance-family", "operator": "NotIn", "values": ["m5"]}
    never = {"nodes": "5", "schedule": "0 0 30 2 *", "duration": "1h"}
    hourly = {"nodes": "1", "schedule": "@hourly", "duration": "15m"}
    return {
        "a new label": pool(tier="gold"),
        "700 instance types in a requirement": pool(by_type),
        "99 requirements": pool(*harmless, without_m5),
        "a budget that never fires beside an hourly one": pool(tier="gold", budgets=[never, hourly]),
    }


def measure(server: Server, what: str, change: Object, nodes: int) -> None:
    request = json.dumps({"cluster": "rig", "source": json.dumps(change)}).encode()
    samples = []
    for _ in range(RUNS):
        started = time.monotonic()
        with server.open("/api/v1/previews", request, "application/json") as reply:
            text = reply.read()
        samples.append(time.monotonic() - started)

    preview = json.loads(text)
    assert preview["valid"], preview["errors"]
    assert len(preview["plan"]["removed"]) == nodes, preview["summary"]
    assert preview["effect"]["cost"]["summary"], preview["effect"]["cost"]
    median = statistics.median(samples)
    figure = f"{median:.2f} s, at most {max(samples):.2f} s; {len(preview['plan']['launches']):,} launches"
    report(f"A preview that drifts {nodes:,} nodes, by {what}", figure, median < TARGET_SECONDS)


def run(folder: Path, nodes: int = NODES, pods: int = PODS) -> None:
    rig, data = folder / "karpenter-rig", folder / "previewed"
    if not (rig / "loaded").exists():
        with control_plane(rig):
            load(rig, nodes, pods)
    shutil.rmtree(data, ignore_errors=True)

    with control_plane(rig), serve(data, "--kubeconfig", f"{rig}/kubeconfig") as server:
        type_names = import_types(server)
        wait_until(lambda: server.sql("SELECT count(*) FROM pods") == str(pods))
        budgets = "SELECT count(*) FROM cluster_objects WHERE resource = 'poddisruptionbudgets'"
        wait_until(lambda: server.sql(budgets) == str(POD_BUDGETS))
        memory = server.peak_memory()
        report("Peak memory of the first sync, with claims and budgets", f"{memory:.0f} MiB", memory <= 150)
        wait_until(lambda: server.get("/clusters/rig")["status"] == "ok", pause=0.5)
        # The background's work on the first sync would take one of the cores.
        wait_until(lambda: server.sql("SELECT count(*) FROM reprice_queue") == "0")
        wait_until(lambda: server.sql("SELECT count(*) FROM stale_spans") == "0")
        report("Peak memory once its costs are split among its pods", f"{server.peak_memory():.0f} MiB")
        for what, change in changes(type_names).items():
            measure(server, what, change, nodes)
        report("Peak memory after those previews", f"{server.peak_memory():.0f} MiB")

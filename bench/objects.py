"""Nodes of about 10 kB and Pods of about 7 kB, the sizes of a busy EKS cluster's."""

import uuid
from typing import Any

Object = dict[str, Any]
SINCE = "2026-01-01T00:00:00Z"


def metadata(name: str, fields: int, **more: object) -> Object:
    owned: Object = {"f:metadata": {"f:annotations": {f"f:example.com/setting-{field}": {} for field in range(fields)}}}
    manager = {
        "manager": "kubelet",
        "operation": "Update",
        "apiVersion": "v1",
        "fieldsType": "FieldsV1",
        "fieldsV1": owned,
    }
    uid = str(uuid.uuid5(uuid.NAMESPACE_DNS, name))
    return {"name": name, "uid": uid, "creationTimestamp": SINCE, "managedFields": [manager], **more}


def conditions(*kinds: str) -> list[Object]:
    return [{"type": kind, "status": str("Pressure" not in kind), "lastTransitionTime": SINCE} for kind in kinds]


def image(number: int) -> str:
    return f"example.com/team/service-{number}@sha256:{uuid.uuid5(uuid.NAMESPACE_URL, str(number)).hex * 2}"


def node(number: int) -> Object:
    zone = f"us-east-1{'abc'[number % 3]}"
    labels = {f"karpenter.k8s.aws/instance-fact-{fact}": str(fact) for fact in range(20)} | {
        "karpenter.sh/nodepool": f"pool-{number % 20}",
        "karpenter.sh/capacity-type": "on-demand",
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": "m5.xlarge",
        "topology.kubernetes.io/zone": zone,
    }
    size = {"cpu": "4", "memory": "16Gi", "pods": "58"}
    images = [
        {"names": [image(number + held), f"example.com/team/service:{held}"], "sizeBytes": 1 << 27}
        for held in range(32)
    ]
    states = conditions("Ready", "MemoryPressure", "DiskPressure", "PIDPressure")
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": metadata(f"node-{number}", 80, labels=labels),
        "spec": {"providerID": f"aws:///{zone}/i-{number:017x}"},
        "status": {"capacity": size, "allocatable": size, "conditions": states, "images": images},
    }


def pod(number: int, nodes: int) -> Object:
    app = f"app-{number % 500}"
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{app}-5d8f7c", "uid": app, "controller": True}
    container = {
        "name": "main",
        "image": image(number % 500),
        "env": [{"name": f"SETTING_{setting}", "value": f"value-{setting}-of-{app}"} for setting in range(60)],
        "resources": {"requests": {"cpu": "250m", "memory": "1Gi"}},
    }
    labels = {"app": app, "pod-template-hash": "5d8f7c"}
    states = conditions("PodScheduled", "Initialized", "ContainersReady", "Ready")
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata(f"{app}-5d8f7c-{number}", 90, namespace="default", labels=labels, ownerReferences=[owner]),
        "spec": {"nodeName": f"node-{number % nodes}", "containers": [container]},
        "status": {"phase": "Running", "startTime": SINCE, "conditions": states},
    }

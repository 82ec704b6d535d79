//! Reads manifests as a user writes them, and as an API server sends them.

use serde_json::{Value, json};

use crate::collect::kubernetes::kinds::manifest;
use crate::domain::kubernetes::cluster_objects::ClusterObjects;
use crate::domain::kubernetes::constraints::Constraints;
use crate::domain::kubernetes::resource_list::ResourceList;
use crate::domain::plans::scenario::PodRole;

fn constraints(spec: Value) -> Constraints {
    let group = manifest::pod(&json!({"spec": spec})).unwrap();
    group.constraints.as_ref().clone()
}

/// A spec whose required node affinity has this one term.
fn requiring(term: Value) -> Value {
    let terms = json!({"nodeSelectorTerms": [term]});
    let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": terms});
    json!({"affinity": {"nodeAffinity": required}})
}

fn list(amounts: Value) -> ResourceList {
    serde_json::from_value(amounts).unwrap()
}

#[test]
fn every_resource_is_reserved_by_the_rule_of_the_scheduler() {
    let mut spec = json!({
        "initContainers": [
            {"restartPolicy": "Always", "resources": {"requests": {"ephemeral-storage": "1k"}}},
            {"resources": {"requests": {"ephemeral-storage": "5k", "cpu": "100m"}}},
        ],
        "containers": [
            {"resources": {"requests": {"cpu": 1}, "limits": {"cpu": 4, "example.com/fpga": 2}}},
            {"resources": {"limits": {"cpu": 0.5, "hugepages-2Mi": "4Mi"}, "requests": null}},
        ],
        "overhead": {"cpu": "10m"},
    });
    let mut expected = list(json!({
        "cpu": 1_510,
        "ephemeral-storage": 6_000,
        "example.com/fpga": 2,
        "hugepages-2Mi": 4 << 20,
    }));
    assert_eq!(constraints(spec.clone()).requests, expected);

    spec["resources"] = json!({"limits": {"cpu": 8, "memory": "1k"}});
    expected.set("memory", 1_000);
    assert_eq!(constraints(spec.clone()).requests, expected);

    spec["resources"]["requests"] = json!({"cpu": 3});
    expected.set("cpu", 3_010);
    assert_eq!(constraints(spec).requests, expected);
}

#[test]
fn on_the_network_of_the_host_every_port_is_a_host_port() {
    let ports =
        json!([{"containerPort": 53, "protocol": "UDP"}, {"containerPort": 80, "hostPort": 80}]);
    let mut spec = json!({"containers": [{"ports": ports}]});
    let taken = |spec: &Value| -> Vec<String> {
        let ports = constraints(spec.clone()).host_ports.into_iter();
        ports
            .map(|port| format!("{}/{}", port.port, port.protocol))
            .collect()
    };
    assert_eq!(taken(&spec), ["80/TCP"]);
    spec["hostNetwork"] = true.into();
    assert_eq!(taken(&spec), ["53/UDP", "80/TCP"]);
}

#[test]
fn the_pods_of_a_daemon_set_have_equal_constraints_on_all_nodes() {
    let own_node =
        json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n"]}]});
    let mut pod = json!({"spec": requiring(own_node)});
    assert!(manifest::pod(&pod).unwrap().constraints.selects_by_fields);

    pod["metadata"] = json!({"ownerReferences": [{"kind": "DaemonSet", "name": "agent"}]});
    let group = manifest::pod(&pod).unwrap();
    assert_eq!(group.role, PodRole::Daemon);
    assert_eq!(*group.constraints, Constraints::default());
}

#[test]
fn a_generic_ephemeral_volume_is_a_claim() {
    let template = json!({"spec": {"storageClassName": "fast"}});
    let pod = json!({
        "metadata": {"name": "db-0"},
        "spec": {"volumes": [
            {"name": "data", "persistentVolumeClaim": {"claimName": "data-db-0"}},
            {"name": "tmp", "ephemeral": {"volumeClaimTemplate": template}},
            {"name": "keys", "secret": {"secretName": "keys"}},
        ]},
    });
    assert_eq!(
        manifest::pod(&pod).unwrap().volume_claims,
        ["data-db-0", "db-0-tmp"]
    );
    let claims = manifest::ephemeral_claims(&pod).unwrap();
    assert_eq!(claims.len(), 1);
    assert_eq!(claims[0].namespace, "default");
    assert_eq!(claims[0].storage_class.as_deref(), Some("fast"));
}

#[test]
fn a_faulty_value_is_refused_with_its_field() {
    for (spec, expected) in [
        (
            json!({"containers": [{}, {"resources": {"requests": {"memory": "1GB"}}}]}),
            "spec.containers[1].resources.requests.memory: must be a quantity",
        ),
        (
            json!({"nodeSelector": {"gpu": true}}),
            "spec.nodeSelector.gpu: must be a string",
        ),
        (
            json!({"tolerations": {"key": "a"}}),
            "spec.tolerations: must be a list",
        ),
        (
            json!({"topologySpreadConstraints": [{"maxSkew": 1}]}),
            "spec.topologySpreadConstraints[0].topologyKey: is required",
        ),
        (
            requiring(json!({"matchExpressions": [{"key": "a", "operator": "in"}]})),
            "matchExpressions[0].operator: must be one of In, NotIn",
        ),
    ] {
        let fault = manifest::pod(&json!({"spec": spec}))
            .unwrap_err()
            .to_string();
        assert!(fault.contains(expected), "{fault}");
    }
}

#[test]
fn a_volume_without_csi_gets_the_driver_that_stands_in() {
    let volume = json!({
        "kind": "PersistentVolume",
        "metadata": {"name": "old"},
        "spec": {"capacity": {"storage": "1Gi"}, "awsElasticBlockStore": {"volumeID": "vol-1"}},
    });
    let mut objects = ClusterObjects::default();
    assert_eq!(manifest::add_object(&mut objects, &volume), Ok(true));
    assert_eq!(
        manifest::add_object(&mut objects, &json!({"kind": "Secret"})),
        Ok(false)
    );

    let volume = &objects.volumes[0];
    assert_eq!(volume.driver.as_deref(), Some("ebs.csi.aws.com"));
    assert_eq!(volume.handle.as_deref(), Some("vol-1"));
    assert_eq!(volume.size_bytes, Some(1 << 30));
}

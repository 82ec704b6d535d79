//! The objects of a simulated cluster that bear on where its pods run: DaemonSets,
//! PodDisruptionBudgets and volumes.

use crate::collect::demo::fleet::Cluster;
use crate::collect::demo::life::Life;
use crate::collect::demo::pod_specs::{self, ZONE_LABEL};
use crate::collect::demo::sighting::{Change, sighting};
use crate::collect::demo::tenants::{DAEMON_NAMESPACE, DAEMONS};
use crate::collect::demo::workloads::{CHECKOUT, LEDGER_DB, Workload, team_labels};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::cluster_objects::{
    ClusterObject, DaemonSet, PodBudget, StorageClass, Volume, VolumeClaim,
};
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::selector::{Expression, Selector};
use crate::domain::observations::observation::Sighting;

const STORAGE_CLASS: &str = "gp3";
const VOLUME_DRIVER: &str = "ebs.csi.aws.com";

/// The objects that a cluster has from its first moment on.
pub fn lasting(cluster: &Cluster, at: Time) -> Vec<Sighting> {
    let written = |resource, object| sight(resource, object, at, Change::Written);
    let mut sightings = Vec::new();
    for name in DAEMONS {
        sightings.push(written(Resource::DaemonSets, daemon_set(name)));
    }

    if cluster.runs(&CHECKOUT) {
        sightings.push(written(Resource::PodBudgets, budget(&CHECKOUT, 1)));
    }
    // This budget asks for all replicas, so none can ever be evicted.
    if cluster.runs(&LEDGER_DB) {
        sightings.push(written(Resource::PodBudgets, budget(&LEDGER_DB, 0)));
    }

    if cluster.cloud == Some(Cloud::Aws) {
        let class = ClusterObject::StorageClass(StorageClass {
            name: STORAGE_CLASS.to_owned(),
            is_default: true,
            provisioner: Some(VOLUME_DRIVER.to_owned()),
            disk_type: Some(STORAGE_CLASS.to_owned()),
            required_nodes: Vec::new(),
        });
        sightings.push(written(Resource::StorageClasses, class));
    }
    sightings
}

fn daemon_set(name: &str) -> ClusterObject {
    ClusterObject::DaemonSet(Box::new(DaemonSet {
        namespace: DAEMON_NAMESPACE.to_owned(),
        name: name.to_owned(),
        labels: team_labels(DAEMON_NAMESPACE),
        constraints: pod_specs::of_daemon(),
    }))
}

fn budget(workload: &Workload, max_unavailable: i32) -> ClusterObject {
    ClusterObject::PodBudget(PodBudget {
        namespace: workload.namespace.to_owned(),
        name: workload.name.to_owned(),
        selector: Some(workload.selector()),
        disruptions_allowed: Some(max_unavailable),
        max_unavailable: Some(max_unavailable.to_string()),
        ..PodBudget::default()
    })
}

/// The claims of a pod, each with a volume in the zone of the pod's machine.
pub fn volumes_of(pod: &Pod, life: &Life, at: Time, change: Change) -> Vec<Sighting> {
    let mut sightings = Vec::new();
    for name in &pod.volume_claims {
        let in_zone = Expression::equals(ZONE_LABEL, &life.zone_name());
        let volume = Volume {
            name: format!("pv-{name}"),
            required_nodes: vec![Selector(vec![in_zone])],
            size_bytes: Some(200 << 30),
            storage_class: Some(STORAGE_CLASS.to_owned()),
            driver: Some(VOLUME_DRIVER.to_owned()),
            phase: Some("Bound".to_owned()),
            claim: Some(format!("{}/{name}", pod.namespace)),
            ..Volume::default()
        };
        let claim = ClusterObject::VolumeClaim(VolumeClaim {
            namespace: pod.namespace.clone(),
            name: name.clone(),
            volume: Some(volume.name.clone()),
            storage_class: volume.storage_class.clone(),
        });
        let volume = ClusterObject::Volume(volume);
        sightings.push(sight(Resource::Volumes, volume, at, change));
        sightings.push(sight(Resource::VolumeClaims, claim, at, change));
    }
    sightings
}

fn sight(resource: Resource, object: ClusterObject, at: Time, change: Change) -> Sighting {
    let uid = format!("{resource}/{}", object.path());
    sighting(resource, uid, at, change, object.into())
}

//! An [`Owner`] is a workload with one set of labels on its pods. It is stored once, however many
//! pods have it, so that their past costs can be grouped by any of those labels.

use std::collections::BTreeMap;

use crate::domain::base::ids::{ClusterId, OwnerId};
use crate::domain::kubernetes::pod::Pod;

/// The labels whose values differ by pod, release or run. They say nothing of whose a pod is, and
/// would make an owner of each run.
const LABELS_OF_ONE_RUN: &[&str] = &[
    // Kubernetes's own controllers.
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "pod-template-generation",
    "pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
    // Airflow.
    "airflow-worker",
    "already_checked",
    "execution_date",
    "map_index",
    "run_id",
    "try_number",
    // Spark.
    "spark-app-selector",
    "spark-exec-id",
    "spark-exec-inactive",
    "sparkoperator.k8s.io/submission-id",
    // Argo.
    "rollouts-pod-template-hash",
    "workflows.argoproj.io/completed",
    "workflows.argoproj.io/workflow",
    // Other pipelines and batch work.
    "dagster/run-id",
    "execution-id",
    "jobset.sigs.k8s.io/job-index",
    "jobset.sigs.k8s.io/job-key",
    "jobset.sigs.k8s.io/jobset-uid",
    "jobset.sigs.k8s.io/restart-attempt",
    "kueue.x-k8s.io/pod-group-name",
    "kueue.x-k8s.io/prebuilt-workload-name",
    "pipeline/runid",
    "prefect.io/deployment-updated",
    "prefect.io/flow-run-id",
    "prefect.io/flow-run-name",
    "ray.io/cluster",
    "ray.io/identifier",
    "training.kubeflow.org/replica-index",
    "volcano.sh/task-index",
    // Continuous integration.
    "buildkite.com/job-uuid",
    "jenkins/label",
    "jenkins/label-digest",
    "job.runner.gitlab.com/pod",
    "openshift.io/build.name",
    "openshift.io/deployer-pod-for.name",
    "runner-pod",
    "tekton.dev/pipelineRun",
    "tekton.dev/pipelineRunUID",
    "tekton.dev/taskRun",
    "tekton.dev/taskRunUID",
    "triggers.tekton.dev/triggers-eventid",
    // Serving.
    "leaderworkerset.sigs.k8s.io/group-index",
    "leaderworkerset.sigs.k8s.io/group-key",
    "leaderworkerset.sigs.k8s.io/template-revision-hash",
    "leaderworkerset.sigs.k8s.io/worker-index",
    "serving.knative.dev/configurationGeneration",
    "serving.knative.dev/revision",
    "serving.knative.dev/revisionUID",
    // Virtual machines.
    "kubevirt.io/created-by",
    "kubevirt.io/migrationJobUID",
    "kubevirt.io/migrationTargetNodeName",
    "kubevirt.io/nodeName",
];

/// Whether a pod label is recorded, so that costs can be grouped and workloads named by it.
pub fn is_recorded(key: &str) -> bool {
    !LABELS_OF_ONE_RUN.contains(&key)
}

/// Those of a pod's labels that its [`Owner`] lacks.
pub fn own_labels(pod: &Pod) -> BTreeMap<&str, &str> {
    let mut labels = BTreeMap::new();
    for (key, value) in &pod.labels {
        if !is_recorded(key) {
            labels.insert(key.as_str(), value.as_str());
        }
    }
    labels
}

/// Whose a pod is.
pub struct Owner<'a> {
    pub id: OwnerId,
    pub workload: String,
    pub labels: BTreeMap<&'a str, &'a str>,
}

impl<'a> Owner<'a> {
    pub fn of(pod: &'a Pod, cluster: ClusterId) -> Self {
        let mut labels = BTreeMap::new();
        let mut label_texts = Vec::new();
        for (key, value) in &pod.labels {
            if is_recorded(key) {
                labels.insert(key.as_str(), value.as_str());
                label_texts.push(format!("{key}={value}"));
            }
        }

        let workload = pod.workload();
        Self {
            id: cluster.owner(&workload, &label_texts),
            workload,
            labels,
        }
    }
}

/// The name of a workload begins with its namespace and a slash.
pub fn namespace_of(workload: &str) -> &str {
    workload.split('/').next().unwrap_or_default()
}

//! Names the *workload* of a pod: what a person deployed, which keeps its name over releases,
//! revisions and runs.
//!
//! Only Pods are watched, so the name comes from the labels that controllers put on their pods, and
//! from the way in which they name what they make.

use std::ops::Range;

use crate::domain::kubernetes::pod::Pod;

/// A label whose value names the workload of the pods that have it.
struct NamingLabel {
    key: &'static str,
    kind: &'static str,
}

const fn naming(key: &'static str, kind: &'static str) -> NamingLabel {
    NamingLabel { key, kind }
}

/// The first label that a pod has counts. So what starts other work, such as a DAG or a schedule,
/// comes before the work that it starts.
const NAMING_LABELS: &[NamingLabel] = &[
    // Pipelines.
    naming("dag_id", "DAG"),
    naming("dagster/job", "DagsterJob"),
    naming("prefect.io/deployment-name", "PrefectDeployment"),
    naming("prefect.io/flow-name", "PrefectFlow"),
    naming("workflows.argoproj.io/cron-workflow", "CronWorkflow"),
    naming(
        "workflows.argoproj.io/workflow-template",
        "WorkflowTemplate",
    ),
    // Batch work.
    naming(
        "sparkoperator.k8s.io/scheduled-app-name",
        "ScheduledSparkApplication",
    ),
    naming("sparkoperator.k8s.io/app-name", "SparkApplication"),
    naming("spark-app-name", "SparkApplication"),
    naming("scaledjob.keda.sh/name", "ScaledJob"),
    naming("jobset.sigs.k8s.io/jobset-name", "JobSet"),
    naming("training.kubeflow.org/job-name", "TrainingJob"),
    naming("dask.org/cluster-name", "DaskCluster"),
    // Continuous integration.
    naming("actions.github.com/scale-set-name", "AutoscalingRunnerSet"),
    naming("runner-deployment-name", "RunnerDeployment"),
    naming("runnerset-name", "RunnerSet"),
    naming("tekton.dev/pipeline", "Pipeline"),
    naming("tekton.dev/task", "Task"),
    naming("project.runner.gitlab.com/name", "GitLabProject"),
    // Serving.
    naming("serving.kserve.io/inferenceservice", "InferenceService"),
    naming("serving.knative.dev/service", "KnativeService"),
    naming("serving.knative.dev/configuration", "KnativeConfiguration"),
    naming("leaderworkerset.sigs.k8s.io/name", "LeaderWorkerSet"),
];

/// The kinds that are commonly made anew for each run, under a name with a random ending.
const KINDS_OF_ONE_RUN: &[&str] = &[
    "DaskCluster",
    "JobSet",
    "PipelineRun",
    "RayCluster",
    "RayJob",
    "SparkApplication",
    "TaskRun",
    "TrainingJob",
    "Workflow",
];

/// The letters and digits from which Kubernetes makes the random ending of a name.
const RANDOM_ALPHABET: &str = "bcdfghjklmnpqrstvwxz2456789";
const RANDOM_LENGTH: usize = 5;

/// How long after its due time a scheduled run's pod may be created: from 5 minutes early, for
/// clocks that differ, to 31 days late. Any other number at the end of a name is no such time.
const DELAY_SECONDS: Range<i64> = -5 * 60..31 * 24 * 60 * 60;

/// A workload within its namespace.
#[derive(Clone, Copy)]
struct Workload<'a> {
    kind: &'a str,
    name: &'a str,
}

impl<'a> Workload<'a> {
    fn new(kind: &'a str, name: &'a str) -> Self {
        Self { kind, name }
    }

    /// The same workload without what tells one of its runs from the next.
    fn over_its_runs(self) -> Self {
        if !KINDS_OF_ONE_RUN.contains(&self.kind) {
            return self;
        }
        let name = without_random_ending(self.name).unwrap_or(self.name);
        // KubeRay puts this word between a job's or service's name and the random ending.
        let name = name.strip_suffix("-raycluster").unwrap_or(name);
        Self { name, ..self }
    }
}

impl Pod {
    /// The workload that the pod's cost is charged to, as `namespace/Kind/name`.
    pub fn workload(&self) -> String {
        let owner = match (&self.owner_kind, &self.owner_name) {
            (Some(kind), Some(name)) => Some(Workload::new(kind, name)),
            _ => None,
        };
        let workload = match (self.named_by_labels(), owner) {
            (Some(named), _) => named.over_its_runs(),
            (None, Some(owner)) => self.maker_of(owner).unwrap_or(owner.over_its_runs()),
            (None, None) => Workload::new("Pod", self.name_without_random_ending()),
        };
        format!("{}/{}/{}", self.namespace, workload.kind, workload.name)
    }

    fn label(&self, key: &str) -> Option<&str> {
        let value = self.labels.get(key)?;
        (!value.is_empty()).then_some(value)
    }

    fn named_by_labels(&self) -> Option<Workload<'_>> {
        for label in NAMING_LABELS {
            if let Some(name) = self.label(label.key) {
                return Some(Workload::new(label.kind, name));
            }
        }
        if let Some(kind @ ("RayJob" | "RayService")) = self.label("ray.io/originated-from-crd") {
            let name = self.label("ray.io/originated-from-cr-name")?;
            return Some(Workload::new(kind, name));
        }
        if let Some(agent) = self.label("jenkins/label") {
            let name = without_build(agent).unwrap_or(agent);
            return Some(Workload::new("JenkinsAgent", name));
        }
        // A GitHub runner can start a job's containers in pods of their own. Those have only the
        // runner's name, such as `builds-hx2vd-runner-8wq4n`.
        if let Some(runner) = self.label("runner-pod") {
            let (runner_set, _) = runner.rsplit_once("-runner-")?;
            let name = without_random_ending(runner_set)?;
            return Some(Workload::new("AutoscalingRunnerSet", name));
        }
        // OpenShift rolls each version of a DeploymentConfig out from a pod of its own.
        let version = self.label("openshift.io/deployer-pod-for.name")?;
        Some(Workload::new("DeploymentConfig", without_number(version)?))
    }

    /// What made the pod's owner, as far as the owner's name and the pod's labels tell.
    fn maker_of<'a>(&'a self, owner: Workload<'a>) -> Option<Workload<'a>> {
        let maker = match owner.kind {
            // A static pod's name ends in its node's name. With that cut off, its copies on all
            // nodes are one workload.
            "Node" => {
                let name = without_ending(&self.name, owner.name).unwrap_or(&self.name);
                Workload::new("Pod", name)
            }
            "ReplicaSet" => {
                let hash = self.label("rollouts-pod-template-hash")?;
                Workload::new("Rollout", without_ending(owner.name, hash)?)
            }
            "ReplicationController" => {
                Workload::new("DeploymentConfig", self.label("deploymentconfig")?)
            }
            "Build" => Workload::new("BuildConfig", without_number(owner.name)?),
            // A CronJob names each Job after the minute since the epoch at which it was due.
            "Job" => match self.without_due_time(owner.name, 60) {
                Some(name) => Workload::new("CronJob", name),
                None => Workload::new("Job", without_random_ending(owner.name)?),
            },
            // Kubeflow Pipelines ends the name of a recurring run with a count and a hash.
            "Workflow" if self.label("pipeline/runid").is_some() => {
                let without_hash = without_number(owner.name)?;
                Workload::new("ScheduledWorkflow", without_number(without_hash)?)
            }
            // A CronWorkflow names each Workflow after the second at which it was due.
            "Workflow" => Workload::new("CronWorkflow", self.without_due_time(owner.name, 1)?),
            "flyteworkflow" | "FlyteWorkflow" => {
                Workload::new("FlyteWorkflow", self.label("workflow-name")?)
            }
            _ => return None,
        };
        Some(maker)
    }

    /// A name without the time at its end, if that is when this pod's run was due. The time counts
    /// from the epoch, in units of so many seconds.
    fn without_due_time<'a>(&self, name: &'a str, seconds_per_unit: i64) -> Option<&'a str> {
        let (start, ending) = name.rsplit_once('-')?;
        let units: u32 = ending.parse().ok()?;
        let seconds_late = self.created_at.timestamp() - i64::from(units) * seconds_per_unit;
        DELAY_SECONDS.contains(&seconds_late).then_some(start)
    }

    /// The pods that one program makes without an owner share the start of their names.
    fn name_without_random_ending(&self) -> &str {
        let start = self.generate_name.as_deref().unwrap_or_default();
        match start.trim_end_matches('-') {
            "" => &self.name,
            start => start,
        }
    }
}

fn without_ending<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    name.strip_suffix(ending)?.strip_suffix('-')
}

/// Turns `shop-7` into `shop`.
fn without_number(name: &str) -> Option<&str> {
    let (start, ending) = name.rsplit_once('-')?;
    ending.parse::<u32>().is_ok().then_some(start)
}

/// Turns `shop_main_18-h0k2p`, the label that Jenkins makes up for one build, into `shop_main`.
fn without_build(label: &str) -> Option<&str> {
    let (build, ending) = label.rsplit_once('-')?;
    let (job, number) = build.rsplit_once('_')?;
    let is_of_build = ending.len() == RANDOM_LENGTH && number.parse::<u32>().is_ok();
    is_of_build.then_some(job)
}

/// Turns `train-k8x2w` into `train`.
fn without_random_ending(name: &str) -> Option<&str> {
    let (start, ending) = name.rsplit_once('-')?;
    let is_random = ending.len() == RANDOM_LENGTH
        && ending
            .chars()
            .all(|letter| RANDOM_ALPHABET.contains(letter));
    is_random.then_some(start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::time::Time;

    /// The workload of a pod that was made at the second 1,798,539,965. `owner` is `Kind/name` or
    /// empty, and `labels` has `key=value` with spaces between them.
    fn workload_of(name: &str, owner: &str, labels: &str) -> String {
        let mut pod = Pod {
            namespace: "a".to_owned(),
            name: name.to_owned(),
            created_at: Time::from_timestamp(1_798_539_965, 0).unwrap(),
            ..Pod::default()
        };
        if let Some((kind, owner_name)) = owner.split_once('/') {
            pod.owner_kind = Some(kind.to_owned());
            pod.owner_name = Some(owner_name.to_owned());
        }
        for label in labels.split_whitespace() {
            let (key, value) = label.split_once('=').unwrap();
            pod.labels.insert(key.to_owned(), value.to_owned());
        }
        pod.workload()
    }

    #[test]
    fn a_workload_keeps_its_name_over_releases_and_runs() {
        for (owner, labels, expected) in [
            ("Job/backup-29975666", "", "CronJob/backup"),
            ("Job/migrate-x7k2p", "", "Job/migrate"),
            (
                "Job/drain-q7x2k",
                "scaledjob.keda.sh/name=drain",
                "ScaledJob/drain",
            ),
            ("Workflow/nightly-1798539960", "", "CronWorkflow/nightly"),
            (
                "",
                "jobset.sigs.k8s.io/jobset-name=tune-x7k2p",
                "JobSet/tune",
            ),
            ("Workflow/report-x7k2p", "", "Workflow/report"),
            ("RayCluster/tune-raycluster-k8x2w", "", "RayCluster/tune"),
            (
                "ReplicationController/shop-7",
                "deploymentconfig=shop",
                "DeploymentConfig/shop",
            ),
            (
                "",
                "openshift.io/deployer-pod-for.name=shop-7",
                "DeploymentConfig/shop",
            ),
            ("Build/shop-12", "", "BuildConfig/shop"),
            ("", "jenkins/label=shop_18-h0k2p", "JenkinsAgent/shop"),
            ("", "jenkins/label=maven-large", "JenkinsAgent/maven-large"),
            (
                "",
                "runner-pod=builds-hx2vd-runner-8wq4n",
                "AutoscalingRunnerSet/builds",
            ),
            (
                "Workflow/train-12-3321103997",
                "pipeline/runid=1",
                "ScheduledWorkflow/train",
            ),
            ("Workflow/train-x7k2p", "pipeline/runid=1", "Workflow/train"),
            (
                "ReplicaSet/cart-6b8f7c",
                "rollouts-pod-template-hash=6b8f7c",
                "Rollout/cart",
            ),
            (
                "Deployment/api-00003-deployment",
                "serving.knative.dev/service=api",
                "KnativeService/api",
            ),
            (
                "TaskRun/ci-r-x7k2p-test",
                "tekton.dev/pipeline=ci tekton.dev/task=test",
                "Pipeline/ci",
            ),
            (
                "Pod/etl-driver",
                "dag_id=billing spark-app-name=etl-8f2a",
                "DAG/billing",
            ),
        ] {
            assert_eq!(workload_of("x", owner, labels), format!("a/{expected}"));
        }
    }

    #[test]
    fn a_name_that_a_person_chose_stays_whole() {
        for owner in [
            "Job/backup-20260301",
            "Job/migrate-users",
            "ReplicaSet/cart-v2",
            "ReplicationController/shop-7",
            "StatefulSet/db-x7k2p",
        ] {
            assert_eq!(workload_of("x", owner, "dag_id="), format!("a/{owner}"));
        }
        assert_eq!(workload_of("debug-x7k2p", "", ""), "a/Pod/debug-x7k2p");
    }

    #[test]
    fn copies_of_a_static_pod_and_pods_with_generated_names_are_one_workload() {
        assert_eq!(
            workload_of("kube-proxy-n-1", "Node/n-1", ""),
            "a/Pod/kube-proxy"
        );

        let generated = Pod {
            namespace: "a".to_owned(),
            name: "render-x7k2p".to_owned(),
            generate_name: Some("render-".to_owned()),
            ..Pod::default()
        };
        assert_eq!(generated.workload(), "a/Pod/render");
    }
}

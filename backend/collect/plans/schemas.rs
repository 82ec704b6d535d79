//! Checks the fields that a plan reads, as an API server would before a cluster ever had them.
//!
//! A wrong type or a misspelt name would otherwise read as absent, and make the plan wrong. Other
//! fields are listed only by name, so that a field in the wrong place is noticed.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::collect::plans::kinds::Kind;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::clean;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::shape::*;
use crate::domain::templates::findings::{Finding, Findings};
use crate::domain::templates::placeholder::Filler;
use crate::domain::templates::rules::structure;

const LONGEST_FIELD_NAME: usize = 400;
const COUNT: RangeInclusive<i64> = 0..=i32::MAX as i64;

const OTHER_REPLICATED_FIELDS: &str = "selector strategy minReadySeconds revisionHistoryLimit \
    paused progressDeadlineSeconds analysis restartAt rollbackWindow progressDeadlineAbort";
const OTHER_STATEFUL_FIELDS: &str = "selector serviceName podManagementPolicy updateStrategy \
    revisionHistoryLimit minReadySeconds persistentVolumeClaimRetentionPolicy";
const OTHER_DAEMON_FIELDS: &str = "selector updateStrategy minReadySeconds revisionHistoryLimit";
const OTHER_JOB_FIELDS: &str = "activeDeadlineSeconds podFailurePolicy successPolicy backoffLimit \
    backoffLimitPerIndex maxFailedIndexes selector manualSelector ttlSecondsAfterFinished \
    completionMode podReplacementPolicy managedBy";
const OTHER_CRON_FIELDS: &str = "schedule timeZone startingDeadlineSeconds concurrencyPolicy \
    successfulJobsHistoryLimit failedJobsHistoryLimit";
const OTHER_POD_FIELDS: &str = "ephemeralContainers restartPolicy terminationGracePeriodSeconds \
    activeDeadlineSeconds dnsPolicy serviceAccountName serviceAccount automountServiceAccountToken \
    hostPID hostIPC shareProcessNamespace securityContext imagePullSecrets hostname subdomain \
    schedulerName hostAliases priorityClassName dnsConfig readinessGates runtimeClassName \
    enableServiceLinks preemptionPolicy setHostnameAsFQDN os hostUsers hostnameOverride \
    workloadRef schedulingGates resourceClaims";
const OTHER_CONTAINER_FIELDS: &str = "image command args workingDir envFrom env resizePolicy \
    restartPolicyRules volumeMounts volumeDevices livenessProbe readinessProbe startupProbe \
    lifecycle terminationMessagePath terminationMessagePolicy imagePullPolicy securityContext \
    stdin stdinOnce tty";

static POD: LazyLock<Value> = LazyLock::new(|| manifest(pod_spec()));
static REPLICATED: LazyLock<Value> = LazyLock::new(|| manifest(replicated_spec()));
static STATEFUL_SET: LazyLock<Value> = LazyLock::new(|| manifest(stateful_spec()));
static DAEMON_SET: LazyLock<Value> = LazyLock::new(|| manifest(daemon_spec()));
static JOB: LazyLock<Value> = LazyLock::new(|| manifest(job_spec()));
static CRON_JOB: LazyLock<Value> = LazyLock::new(|| manifest(cron_spec()));
static AUTOSCALER: LazyLock<Value> = LazyLock::new(|| manifest(autoscaler_spec()));
static OTHER: LazyLock<Value> = LazyLock::new(|| open([("metadata!", metadata())]));

/// Checks an object that has no nulls, and returns the names of the fields that are not known.
pub fn check(kind: Kind, object: &Value) -> Result<Vec<String>, Invalid> {
    let schema: &Value = match kind {
        Kind::Pod => &POD,
        Kind::Replicated => &REPLICATED,
        Kind::StatefulSet => &STATEFUL_SET,
        Kind::DaemonSet => &DAEMON_SET,
        Kind::Job => &JOB,
        Kind::CronJob => &CRON_JOB,
        Kind::Autoscaler => &AUTOSCALER,
        _ => &OTHER,
    };
    let mut findings = Findings {
        filler: Filler::Nobody,
        ..Findings::default()
    };
    structure::check_built_in(schema, &Field::root(object), &mut findings);

    let name_of = |finding: &Finding| clean(&finding.path.to_string(), LONGEST_FIELD_NAME);
    // A misspelt field is found after the missing one that it was meant to be.
    let misspelt = findings
        .errors
        .iter()
        .find(|error| error.message.contains("Did you mean"));
    match misspelt.or(findings.errors.first()) {
        Some(error) => Err(Invalid::field(&name_of(error), &error.message)),
        None => Ok(findings.warnings.iter().map(name_of).collect()),
    }
}

/// A map with these fields, and with others whose values are not checked.
fn with_others<const N: usize>(fields: [(&'static str, Value); N], others: &'static str) -> Value {
    let unchecked = others.split_whitespace().map(|name| (name, Value::Null));
    object(fields.into_iter().chain(unchecked))
}

fn manifest(spec: Value) -> Value {
    let fields = [("metadata!", metadata()), ("spec!", spec)];
    with_others(fields, "apiVersion kind status")
}

fn metadata() -> Value {
    let owner = open([("kind!", text()), ("name!", text())]);
    open([
        ("name", text()),
        ("generateName", text()),
        ("namespace", text()),
        ("labels", map(text())),
        ("annotations", map(text())),
        ("ownerReferences", list(owner)),
    ])
}

fn replicated_spec() -> Value {
    let fields = [
        ("replicas", within(COUNT)),
        ("template", pod_template()),
        ("workloadRef", open([("kind!", text()), ("name!", text())])),
    ];
    with_others(fields, OTHER_REPLICATED_FIELDS)
}

fn stateful_spec() -> Value {
    let claim = open([
        ("metadata!", open([("name!", filled().up_to(63))])),
        ("spec", open([("storageClassName", text().up_to(253))])),
    ]);
    let fields = [
        ("replicas", within(COUNT)),
        ("template!", pod_template()),
        ("volumeClaimTemplates", list(claim)),
        ("ordinals", object([("start", within(COUNT))])),
    ];
    with_others(fields, OTHER_STATEFUL_FIELDS)
}

fn daemon_spec() -> Value {
    with_others([("template!", pod_template())], OTHER_DAEMON_FIELDS)
}

fn job_spec() -> Value {
    let fields = [
        ("parallelism", within(COUNT)),
        ("completions", within(COUNT)),
        ("suspend", flag()),
        ("template!", pod_template()),
    ];
    with_others(fields, OTHER_JOB_FIELDS)
}

fn cron_spec() -> Value {
    let job = with_others([("spec!", job_spec())], "metadata");
    let fields = [("suspend", flag()), ("jobTemplate!", job)];
    with_others(fields, OTHER_CRON_FIELDS)
}

fn autoscaler_spec() -> Value {
    let target = open([("kind!", text()), ("name!", text())]);
    open([
        ("scaleTargetRef!", target),
        ("minReplicas", within(COUNT)),
        ("maxReplicas", within(COUNT)),
    ])
}

fn pod_template() -> Value {
    object([("metadata", metadata()), ("spec!", pod_spec())])
}

fn pod_spec() -> Value {
    let claim = open([("claimName!", text().up_to(253))]);
    let volume = open([("persistentVolumeClaim", claim)]);
    let fields = [
        ("containers!", list(container())),
        ("initContainers", list(container())),
        ("resources", resources()),
        ("overhead", quantities()),
        ("nodeName", text().up_to(253)),
        ("nodeSelector", map(text())),
        ("affinity", affinity()),
        ("tolerations", list(toleration())),
        ("topologySpreadConstraints", list(spread())),
        ("hostNetwork", flag()),
        ("priority", whole()),
        ("volumes", list(volume)),
    ];
    with_others(fields, OTHER_POD_FIELDS)
}

fn container() -> Value {
    let port_fields = [
        ("containerPort", within(0..=65_535)),
        ("hostPort", within(0..=65_535)),
        ("hostIP", text()),
        ("protocol", one_of(&["TCP", "UDP", "SCTP"])),
    ];
    let fields = [
        ("name", text()),
        ("resources", resources()),
        ("restartPolicy", text()),
        ("ports", list(with_others(port_fields, "name"))),
    ];
    with_others(fields, OTHER_CONTAINER_FIELDS)
}

/// The quantities themselves are checked as they are read.
fn quantities() -> Value {
    map(json!({}))
}

fn resources() -> Value {
    let fields = [("requests", quantities()), ("limits", quantities())];
    with_others(fields, "claims")
}

fn toleration() -> Value {
    let effect = one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute", ""]);
    let fields = [
        ("key", text()),
        ("operator", one_of(&["Equal", "Exists", "Gt", "Lt", ""])),
        ("value", text()),
        ("effect", effect),
    ];
    with_others(fields, "tolerationSeconds")
}

fn spread() -> Value {
    let policy = || one_of(&["Honor", "Ignore"]);
    let when_unsatisfiable = one_of(&["DoNotSchedule", "ScheduleAnyway"]);
    object([
        ("maxSkew!", within(1..=*COUNT.end())),
        ("minDomains", within(1..=*COUNT.end())),
        ("topologyKey!", filled()),
        ("whenUnsatisfiable!", when_unsatisfiable),
        ("labelSelector", label_selector()),
        ("matchLabelKeys", list(text())),
        ("nodeAffinityPolicy", policy()),
        ("nodeTaintsPolicy", policy()),
    ])
}

fn affinity() -> Value {
    let node_terms = object([("nodeSelectorTerms!", list(node_term()))]);
    let node_preference = object([("weight!", within(1..=100)), ("preference!", node_term())]);
    let pod_preference = object([
        ("weight!", within(1..=100)),
        ("podAffinityTerm!", pod_term()),
    ]);
    let of_pods = required_and_preferred(list(pod_term()), pod_preference);
    object([
        (
            "nodeAffinity",
            required_and_preferred(node_terms, node_preference),
        ),
        ("podAffinity", of_pods.clone()),
        ("podAntiAffinity", of_pods),
    ])
}

fn required_and_preferred(required: Value, preference: Value) -> Value {
    let preferred = list(preference);
    object([
        ("requiredDuringSchedulingIgnoredDuringExecution", required),
        ("preferredDuringSchedulingIgnoredDuringExecution", preferred),
    ])
}

fn node_term() -> Value {
    let operators = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];
    object([
        ("matchExpressions", expressions(&operators)),
        ("matchFields", expressions(&operators)),
    ])
}

fn pod_term() -> Value {
    object([
        ("topologyKey!", filled()),
        ("labelSelector", label_selector()),
        ("namespaces", list(text())),
        ("namespaceSelector", label_selector()),
        ("matchLabelKeys", list(text())),
        ("mismatchLabelKeys", list(text())),
    ])
}

fn label_selector() -> Value {
    let operators = ["In", "NotIn", "Exists", "DoesNotExist"];
    object([
        ("matchLabels", map(text())),
        ("matchExpressions", expressions(&operators)),
    ])
}

fn expressions(operators: &[&str]) -> Value {
    list(object([
        ("key!", filled()),
        ("operator!", one_of(operators)),
        ("values", list(text())),
    ]))
}

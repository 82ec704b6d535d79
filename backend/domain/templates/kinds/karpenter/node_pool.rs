//! NodePool, v1beta1 and v1.

use serde_json::{Value, json};

use crate::domain::kubernetes::resource::Resource;
use crate::domain::manifests::field::Field;
use crate::domain::manifests::manifest;
use crate::domain::manifests::shape::*;
use crate::domain::scheduling::budgets;
use crate::domain::scheduling::requirement::{self, Requirement};
use crate::domain::templates::check::{Findings, Subject};
use crate::domain::templates::form::Section;
use crate::domain::templates::form::control::Control;
use crate::domain::templates::kind::{Api, Home, Starter, TemplateKind};
use crate::domain::templates::kinds::karpenter::{class_reference, drift, kubelet, requirements};
use crate::domain::templates::setting::Setting;

pub const NODE_POOL: TemplateKind = TemplateKind {
    name: "NodePool",
    home: Home::Cluster(Api {
        group: "karpenter.sh",
        versions: &["v1", "v1beta1"],
        plural: "nodepools",
        resource: Resource::NodePools,
        hash_annotation: "karpenter.sh/nodepool-hash",
    }),
    starters: &[
        Starter {
            id: "general",
            title: "NodePool for general use",
            source: include_str!("starters/general.yaml"),
        },
        Starter {
            id: "gpu",
            title: "NodePool for GPU jobs",
            source: include_str!("starters/gpu.yaml"),
        },
    ],
    schema,
    check,
    form,
    settings,
    drift: drift::of_pool,
};

/// The first is the default.
fn policies(version: &str) -> &'static [&'static str] {
    if version == "v1" {
        &["WhenEmptyOrUnderutilized", "WhenEmpty", "Balanced"]
    } else {
        &["WhenUnderutilized", "WhenEmpty"]
    }
}

fn schema(version: &str) -> Value {
    let mut budget = vec![
        (
            "nodes",
            matching(
                r"^(\d+|\d{1,2}%|100%)$",
                "a number of nodes, or a percentage up to 100%",
            )
            .by_default("10%"),
        ),
        (
            "schedule",
            matching(budgets::SCHEDULE_PATTERN, "a cron schedule of five fields"),
        ),
        (
            "duration",
            matching(
                r"^(\d+h|\d+m|\d+h\d+m)(0s)?$",
                "a duration in hours and minutes, such as 8h",
            ),
        ),
    ];
    let expiry = ("expireAfter", duration_or_never().by_default("720h"));
    let mut node = requirements::fields(version).to_vec();
    let mut disruption = vec![(
        "consolidationPolicy",
        one_of(policies(version)).by_default(policies(version)[0]),
    )];
    let mut spec = vec![("limits", map(quantity())), ("weight", within(1..=100))];
    if version == "v1" {
        budget.push((
            "reasons",
            list(one_of(&["Empty", "Underutilized", "Drifted"])),
        ));
        let class = object([
            (
                "group!",
                matching("^[^/]+$", "an API group, without a version"),
            ),
            ("kind!", filled()),
            ("name!", filled()),
        ]);
        node.extend([
            expiry,
            ("nodeClassRef!", class),
            (
                "terminationGracePeriod",
                matching(r"^(\d+[smh])+$", "a duration such as 48h"),
            ),
        ]);
        disruption.push(("consolidateAfter!", duration_or_never()));
        spec.push(("replicas", count()));
    } else {
        let class = object([("apiVersion", text()), ("kind", text()), ("name!", text())]);
        node.extend([
            ("nodeClassRef!", class),
            ("kubelet", kubelet::schema(false)),
            ("resources", object([])),
        ]);
        disruption.extend([expiry, ("consolidateAfter", duration_or_never())]);
    }
    disruption.push((
        "budgets",
        list(object(budget))
            .sized(0..=50)
            .by_default(json!([{"nodes": "10%"}])),
    ));
    let metadata = object([("labels", map(text())), ("annotations", map(text()))]);
    object(spec.into_iter().chain([
        (
            "disruption",
            object(disruption).by_default(if version == "v1" {
                json!({"consolidateAfter": "0s"})
            } else {
                json!({})
            }),
        ),
        (
            "template!",
            object([("metadata", metadata), ("spec!", object(node))]),
        ),
    ]))
}

fn check(subject: &Subject, findings: &mut Findings) {
    let (spec, version) = (subject.root.get("spec"), subject.version);
    let (node, disruption) = (spec.get("template.spec"), spec.get("disruption"));
    for schedule in disruption
        .get("budgets")
        .items()
        .iter()
        .map(|budget| budget.get("schedule"))
    {
        if schedule
            .text()
            .is_some_and(|text| !budgets::is_readable(text))
        {
            findings
                .warn(&schedule, "is not a schedule that can be read, and Karpenter then allows no disruption at all");
        }
    }
    class_reference::check(subject.root.value, findings);
    if subject.has_crd {
        return;
    }
    requirements::check(&node.get("requirements"), version, findings);
    requirements::check_labels(&spec.get("template.metadata.labels"), version, findings);
    requirements::check_taints(&node, version, findings);
    kubelet::check(&node.get("kubelet"), false, findings);
    for budget in disruption.get("budgets").items() {
        findings.require(
            budget.get("schedule").exists() == budget.get("duration").exists(),
            &budget,
            "needs both schedule and duration, or neither",
        );
    }
    let after = disruption.get("consolidateAfter");
    let policy = disruption.get("consolidationPolicy");
    match (version, policy.text()) {
        _ if findings.is_unknown(&policy) => {}
        ("v1beta1", Some("WhenEmpty")) => findings.require(
            after.exists(),
            &after,
            "is required with the policy WhenEmpty",
        ),
        ("v1beta1", _) => findings.require(
            after.text().is_none_or(|after| after == "Never"),
            &after,
            "can only be Never with the policy WhenUnderutilized",
        ),
        _ => {}
    }
    if version == "v1" && spec.get("replicas").exists() {
        findings.reject_unless(
            !spec.get("weight").exists(),
            &spec.get("weight"),
            "cannot be set together with replicas",
        );
        for (name, limit) in spec.get("limits").entries() {
            findings.reject_unless(
                name == "nodes",
                &limit,
                "cannot be set together with replicas; only nodes can",
            );
        }
    }
}

fn form(manifest: &Value) -> Vec<Section> {
    use Control::*;
    let version = manifest::version(manifest);
    let expiry = if version == "v1" {
        "template.spec.expireAfter"
    } else {
        "disruption.expireAfter"
    };
    let budget = [
        ("Nodes", "nodes", Text),
        ("Schedule, UTC", "schedule", Text),
        ("Duration", "duration", Text),
        ("Reasons", "reasons", Words),
    ];
    let own = [
        Section::fields(
            "Class, limits and labels",
            "spec",
            &[
                ("Node class", "template.spec.nodeClassRef.name", Text),
                ("Weight", "weight", Number),
                ("Limits", "limits", Pairs),
                ("Node labels", "template.metadata.labels", Pairs),
            ],
        ),
        Section::fields(
            "Disruption",
            "spec",
            &[
                (
                    "Consolidation",
                    "disruption.consolidationPolicy",
                    Choice(policies(version)),
                ),
                ("Consolidate after", "disruption.consolidateAfter", Text),
                ("Expire after", expiry, Text),
            ],
        ),
        Section::list(
            "Budgets",
            "spec.disruption.budgets",
            &budget[..if version == "v1" { 4 } else { 3 }],
        ),
    ];
    requirements::sections(version)
        .into_iter()
        .chain(own)
        .collect()
}

fn settings(manifest: &Value) -> Vec<Setting> {
    let (spec, version) = (Field::root(&manifest["spec"]), manifest::version(manifest));
    let disruption = spec.get("disruption");
    let expiry = if version == "v1" {
        spec.get("template.spec.expireAfter")
    } else {
        disruption.get("expireAfter")
    };
    let mut settings = requirement_settings(manifest);
    settings.extend([
        Setting::of(
            "Disruption",
            "Consolidation",
            &disruption.get("consolidationPolicy"),
            policies(version)[0],
        ),
        Setting::of(
            "Disruption",
            "Consolidate after",
            &disruption.get("consolidateAfter"),
            "0s",
        ),
        Setting::of("Disruption", "Expire after", &expiry, "720h"),
    ]);
    let budgets = budgets::Budget::of_pool(manifest);
    settings.extend(budgets.iter().map(|budget| {
        Setting::new(
            "Disruption",
            "Budget",
            budget.to_string(),
            !disruption.get("budgets").exists(),
        )
    }));
    settings.extend(limit_settings(&spec.get("limits")));
    settings
}

pub fn requirement_settings(manifest: &Value) -> Vec<Setting> {
    let written = requirement::node_spec(manifest)
        .get("requirements")
        .items()
        .len();
    let all = Requirement::of_pool(manifest);
    all.iter()
        .enumerate()
        .map(|(index, requirement)| {
            Setting::new(
                "Requirements",
                &requirement.key,
                requirement.terms(),
                index >= written,
            )
        })
        .collect()
}

pub fn limit_settings(limits: &Field) -> Vec<Setting> {
    match limits.is_set() {
        true => limits
            .entries()
            .iter()
            .map(|(name, limit)| Setting::of("Limits", name, limit, ""))
            .collect(),
        false => vec![Setting::new("Limits", "All resources", "unlimited", true)],
    }
}

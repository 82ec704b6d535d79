//! Helm values for Elotl Luna. Its chart is not public, so only documented keys are checked, and all others are kept.

use serde_json::Value;

use super::{
    File, Home, Kind, Setting, Starter,
    check::{Findings, Subject},
    field::Field,
    file::Syntax,
    form::{Control, Section},
    placeholder::Filler,
    shape::*,
};
use crate::domain::{classify::Provisioner, time::parse_go_duration};

pub const VALUES: Kind = Kind {
    name: "LunaValues",
    home: Home::File(File {
        provisioner: Provisioner::Luna,
        syntax: Syntax::Yaml,
        name: "values.yaml",
        has_envelope: false,
        claims,
        fill: |_| (),
        filler: |_| Filler::Templating,
        command: "./deploy.sh CLUSTER REGION --values values.yaml && kubectl -n elotl rollout restart deployment elotl-luna-manager elotl-luna-webhook",
        effect: |_, _| "Holds for the nodes that Luna launches once both of its Deployments have restarted".to_owned(),
    }),
    starters: &[Starter {
        id: "luna",
        title: "Luna's Helm values",
        source: "labels: elotl-luna=true\nbinSelectPodCpuThreshold: \"3.0\"\nbinSelectPodMemoryThreshold: 2G\nreuseBinSelectNodes: true\nscaleDown:\n  nodeUnneededDuration: 5m\n",
    }],
    schema,
    check,
    form,
    settings,
    drift: |_, _| None,
};

/// The starts of top-level keys that tell its values from other YAML.
const MARKS: [&str; 12] = [
    "binSelect",
    "binPacking",
    "reuseBinSelect",
    "scaleDown",
    "backoffDurations",
    "spotPriceRatio",
    "aws",
    "gcp",
    "azure",
    "nodeTags",
    "clusterGPULimit",
    "includeArmInstance",
];

fn claims(content: &Value) -> Option<String> {
    let is_marked = |(key, value): (&String, &Value)| {
        MARKS.iter().any(|mark| key.starts_with(mark))
            || ["labels", "podAnnotations"].contains(&key.as_str()) && value.is_string()
    };
    (content["kind"].is_null() && content["apiVersion"].is_null() && content.as_object()?.iter().any(is_marked))
        .then(|| "luna".to_owned())
}

fn schema(_: &str) -> Value {
    let pairs = || matching(r"^(\s*[^=,\s]+=[^=,]*(,|$))*$", "key=value pairs with commas between them");
    let number = || serde_json::json!({"type": "number", "minimum": 0});
    let aws = open([
        ("nodeInstanceProfile", text()),
        ("useSpotAdvisor", flag()),
        ("maxSpotPriceRatio", number()),
        ("maxSpotInterruptBucket", within(0..=4)),
    ]);
    open([
        ("aws", aws),
        ("backoffDurations", anything()),
        ("binPackingNodeMinPodCount", count()),
        ("binPackingNodeTypeRegexp", text()),
        ("labels", pairs()),
        ("podAnnotations", pairs()),
        ("reuseBinSelectNodes", flag()),
        ("scaleDown", anything()),
        ("spotPriceRatioEstimate", number()),
    ])
}

fn check(subject: &Subject, findings: &mut Findings) {
    let values = subject.root.get("spec");
    for size in ["binSelectPodCpuThreshold", "binSelectPodMemoryThreshold", "binPackingNodeCpu", "binPackingNodeMemory"]
        .map(|key| values.get(key))
    {
        findings.require(
            !size.exists() || size.quantity().is_some_and(|size| size.is_sign_positive()),
            &size,
            "must be a quantity such as 3250m or 7Gi",
        );
    }
    let unneeded = values.get("scaleDown.nodeUnneededDuration");
    findings.require(
        !unneeded.exists() || parse_go_duration(&unneeded.shown()).is_some(),
        &unneeded,
        "must be a duration such as 5m",
    );
    for (_, pause) in values.get("backoffDurations").entries() {
        if parse_go_duration(&pause.shown()).is_some_and(|pause| pause.num_seconds() > 3_600) {
            findings.warn(&pause, "is longer than an hour, the most that Luna documents");
        }
    }
    for limit in ["aws.maxSpotPriceRatio", "aws.maxSpotInterruptBucket"].map(|key| values.get(key)) {
        if limit.exists() && values.get("aws.useSpotAdvisor").value != true {
            findings.warn(&limit, "has no effect without aws.useSpotAdvisor");
        }
    }
}

fn form(_: &Value) -> Vec<Section> {
    use Control::*;
    let selection = [
        ("From CPU", "binSelectPodCpuThreshold", Text),
        ("From memory", "binSelectPodMemoryThreshold", Text),
        ("Reuse nodes", "reuseBinSelectNodes", Flag),
    ];
    let packing = [
        ("CPU", "binPackingNodeCpu", Text),
        ("Memory", "binPackingNodeMemory", Text),
        ("Least pods", "binPackingNodeMinPodCount", Number),
        ("Types", "binPackingNodeTypeRegexp", Text),
    ];
    vec![
        Section::fields(
            "Pods that Luna places",
            "spec",
            &[("Labels", "labels", Text), ("Annotations", "podAnnotations", Text)],
        ),
        Section::fields("Bin-selection", "spec", &selection),
        Section::fields("Shared nodes", "spec", &packing),
        Section::fields("Scaling down", "spec.scaleDown", &[("Unneeded for", "nodeUnneededDuration", Text)]),
        Section::fields(
            "AWS",
            "spec.aws",
            &[("Instance profile", "nodeInstanceProfile", Text), ("Spot Advisor", "useSpotAdvisor", Flag)],
        ),
    ]
}

fn settings(manifest: &Value) -> Vec<Setting> {
    let defaults = [
        ("labels", "elotl-luna=true"),
        ("reuseBinSelectNodes", "true"),
        ("scaleDown.nodeUnneededDuration", "5m"),
        ("aws.nodeInstanceProfile", "found at run time, from 1.3.3"),
    ];
    defaults.map(|(key, default)| Setting::of("Luna", key, &Field::root(&manifest["spec"]).get(key), default)).to_vec()
}

//! Tests of what validation does for any kind: placeholders, CRDs, misspellings and limits.

use std::collections::BTreeMap;

use serde_json::json;

use crate::domain::base::invalid::Invalid;
use crate::domain::manifests::manifest;
use crate::domain::templates::check::{Target, validate};
use crate::domain::templates::document::Source;
use crate::domain::templates::placeholder;
use crate::domain::templates::schema::Crd;

const POOL: &str = "apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: general
spec:
  weight: 10
  limits: {cpu: 100}
  disruption:
    consolidateAfter: 30s
    budgets: [{nodes: '0'}]
  template:
    metadata:
      labels: {team: core}
      annotations: {owner: core}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      taints: [{key: gpu, effect: NoSchedule}]
      requirements:
        - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ['4']}
";

const CLASS: &str = "apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  role: nodes
  amiSelectorTerms: [{alias: al2023@v20250101}]
  subnetSelectorTerms: [{tags: {owner: core}}]
  securityGroupSelectorTerms: [{id: sg-1}]
  userData: echo $HOME ${PATH}
";

fn lines(findings: &[Invalid]) -> Vec<String> {
    findings.iter().map(Invalid::to_string).collect()
}

fn errors(text: &str) -> Vec<String> {
    lines(&validate(text, &Target::default()).errors)
}

fn for_applying() -> Target {
    Target {
        is_final: true,
        ..Target::default()
    }
}

#[test]
fn a_placeholder_is_unknown_in_a_file_and_an_error_on_the_way_to_a_cluster() {
    // Each row has a manifest, a part of it, and a replacement with `@` for the placeholder.
    let places = [
        (POOL, "name: general", "name: '@-general'"),
        (POOL, "weight: 10", "weight: '@'"),
        (POOL, "cpu: 100", "cpu: '@'"),
        (POOL, "30s", "'@'"),
        (POOL, "nodes: '0'", "nodes: '@'"),
        (POOL, "team: core", "team: '@'"),
        (POOL, "team: core", "'@/team': core"),
        (POOL, "NoSchedule", "'@'"),
        (POOL, "['4']", "['@']"),
        (POOL, "['4']", "'@'"),
        (CLASS, "role: nodes", "role: '@'"),
        (CLASS, "al2023@v20250101", "'@'"),
        (CLASS, "[{alias: al2023@v20250101}]", "'@'"),
        (CLASS, "sg-1", "'@'"),
        (CLASS, "owner: core", "'kubernetes.io/cluster/@': owned"),
    ];
    for (manifest, old, new) in places {
        for placeholder in ["${X}", "${X:=1}", "$X", "$CLUSTER_2", "{{ .x }}", "<<X>>"] {
            let text = manifest.replace(old, &new.replace('@', placeholder));
            let validation = validate(&text, &Target::default());
            assert_eq!(lines(&validation.errors), [""; 0], "{text}");
            assert!(
                lines(&validation.warnings).concat().contains(placeholder),
                "{text}"
            );

            let refusals = lines(&validate(&text, &for_applying()).errors);
            assert!(
                refusals.len() == 1 && refusals[0].contains(placeholder),
                "{refusals:?} for {text}"
            );
            assert!(placeholder::require_filled(&Source::read_one(&text).unwrap().value).is_err());
        }
    }
}

#[test]
fn scripts_and_annotations_may_have_variables_of_their_own() {
    let annotated = POOL.replace("owner: core", "summary: '{{ .node }} costs $5, or US$five'");
    for text in [CLASS, &annotated] {
        assert_eq!(lines(&validate(text, &for_applying()).errors), [""; 0]);
        assert_eq!(
            placeholder::require_filled(&Source::read_one(text).unwrap().value),
            Ok(())
        );
    }
    assert!(
        !validate(
            &POOL.replace("owner: core", "owner: '${TEAM}'"),
            &for_applying()
        )
        .valid
    );
}

#[test]
fn a_script_that_was_hidden_from_a_viewer_is_never_applied() {
    let text = CLASS.replace("echo $HOME ${PATH}", manifest::HIDDEN);
    assert_eq!(
        errors(&text),
        [format!("line 10, spec.userData: {}", placeholder::WITHHELD)]
    );
    assert!(placeholder::require_filled(&Source::read_one(&text).unwrap().value).is_err());
}

#[test]
fn a_placeholder_excuses_no_fault_that_stays_once_it_is_filled_in() {
    for (text, fault) in [
        (
            CLASS.replace("role: nodes", "role: $ROLE\n  instanceProfile: p"),
            "and not both",
        ),
        (
            CLASS.replace("id: sg-1", "id: $GROUP, name: n"),
            "must be alone",
        ),
        (
            POOL.replace("weight: 10", "wieght: $WEIGHT"),
            "Did you mean weight?",
        ),
        (
            POOL.replace("team: core", "karpenter.sh/nodepool: $POOL"),
            "sets itself",
        ),
    ] {
        let errors = errors(&text);
        assert!(errors.concat().contains(fault), "{errors:?}");
    }
}

#[test]
fn a_rule_of_a_crd_is_passed_over_only_if_it_reads_a_placeholder() {
    let rules = json!([
        {"rule": "!(has(self.role) && has(self.instanceProfile))", "message": "one identity"},
        {"rule": "self.role.startsWith('node')", "message": "a role for nodes"},
    ]);
    let spec = json!({
        "type": "object",
        "properties": {"role": {"type": "string"}, "instanceProfile": {"type": "string"}},
        "x-kubernetes-preserve-unknown-fields": true,
        "x-kubernetes-validations": rules,
    });
    let root = json!({"type": "object", "properties": {"spec": spec}});
    let schemas = BTreeMap::from([("v1".to_owned(), root)]);
    let target = Target {
        crds: vec![Crd {
            kind: "EC2NodeClass".to_owned(),
            schemas,
        }],
        ..Target::default()
    };
    let broken =
        |role: &str| lines(&validate(&CLASS.replace("role: nodes", role), &target).errors).concat();

    assert!(broken("role: admin").contains("a role for nodes"));
    assert_eq!(broken("role: $ROLE"), "");
    assert!(broken("role: $ROLE\n  instanceProfile: p").contains("one identity"));
}

#[test]
fn a_near_miss_of_a_field_is_an_error_and_another_field_a_warning() {
    let misspelt_spec = POOL
        .replace("budgets:", "budget:")
        .replace("taints:", "taint:");
    assert_eq!(
        errors(&misspelt_spec),
        [
            "line 10, spec.disruption.budget: is not a field. Did you mean budgets?",
            "line 17, spec.template.spec.taint: is not a field. Did you mean taints?",
        ]
    );

    let misspelt_metadata = POOL.replace("general\n", "general\n  label: {a: b}\n");
    assert!(errors(&misspelt_metadata)[0].contains("Did you mean labels?"));

    let misspelt_luna = "binPackingNodeCpu: 2\nreuseBinSelectNode: false";
    assert!(errors(misspelt_luna)[0].contains("reuseBinSelectNodes?"));

    let misspelt_mke = "[cluster_config]\nkubelet_max_pod = 110";
    assert!(errors(misspelt_mke)[0].contains("kubelet_max_pods?"));

    let newer = validate(
        &format!("{CLASS}  podSubnetSelectorTerms: []\n"),
        &Target::default(),
    );
    assert!(newer.valid && lines(&newer.warnings).concat().contains("was not checked"));
}

#[test]
fn a_list_of_findings_that_is_cut_says_so() {
    let bad_taints = vec!["{key: gpu, effect: Sometimes}"; 501].join(", ");
    let validation = validate(
        &POOL.replace("{key: gpu, effect: NoSchedule}", &bad_taints),
        &Target::default(),
    );
    assert_eq!(validation.errors.len(), 500);
    let notes = lines(&validation.notes);
    assert!(
        notes
            .iter()
            .any(|note| note.contains("Only the first 500 of this template's")),
        "{notes:?}"
    );
}

//! Tests of pools that do not name their class exactly.

use serde_json::{Value, json};

use crate::domain::base::version::Version;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::manifests::yaml::write;
use crate::domain::previews::assess::assess;
use crate::domain::previews::remarks::warnings;
use crate::domain::previews::tests::support::{fleet, going, live, starter, step, with};
use crate::domain::templates::check::{Target, validate};
use crate::domain::templates::kinds::karpenter::class_reference::class_of;

/// The starter pool, with one part of its `nodeClassRef` written otherwise.
fn pool_naming(part: &str, written: &str) -> Value {
    let field = format!("spec.template.spec.nodeClassRef.{part}");
    with(&starter("NodePool"), &field, json!(written))
}

#[test]
fn a_kind_that_nearly_matches_means_the_class_and_gets_a_warning() {
    for (written, meant, is_warned_of) in [
        ("EC2NodeClass", "EC2NodeClass", false),
        ("ec2nodeclass", "EC2NodeClass", true),
        ("AWSNodeTemplate", "EC2NodeClass", true),
        ("EC2NodeClasses", "EC2NodeClass", true),
        ("AksNodeClass", "AKSNodeClass", true),
        ("KWOKNodeClass", "KWOKNodeClass", false),
    ] {
        let pool = pool_naming("kind", written);
        assert_eq!(
            class_of(&pool),
            Some(Reference::new(meant, "default")),
            "{written}"
        );
        let warnings = validate(&write::emit(&pool), &Target::default()).warnings;
        let warned = warnings
            .iter()
            .any(|warning| warning.message.starts_with(&format!("should be {meant}.")));
        assert_eq!(warned, is_warned_of, "{written}");
    }
}

#[test]
fn whether_its_nodes_are_replaced_depends_on_the_release() {
    let class = starter("EC2NodeClass");
    let tagged = with(&class, "spec.tags", json!({"team": "a"}));
    let steps = [step(&class, &tagged)];

    for pool in [
        pool_naming("kind", "ec2nodeclass"),
        pool_naming("group", "karpenter.sh"),
    ] {
        for (karpenter, expected) in [
            (Some(Version(1, 0, 8)), vec!["n000 NodeClassDrift will"]),
            (Some(Version(1, 1, 0)), vec![]),
            (None, vec!["n000 NodeClassDrift may"]),
        ] {
            let mut fleet = fleet(1);
            fleet.live = vec![live(&pool)];
            fleet.karpenter = karpenter;

            assert_eq!(
                going(&assess(&steps, &fleet, None)),
                expected,
                "{karpenter:?}"
            );
            let warning = warnings(&steps, &fleet).remove(0);
            assert!(warning.message.contains("1.1 and later ignore this pool"));
        }
    }
}

//! Tests of Typhoon's modules: their previews, their rules, their form, and what viewers see.

use std::collections::HashMap;

use serde_json::json;

use crate::domain::base::ids::{self, ClusterId};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::time::at;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::previews::assess::assess;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::Impact;
use crate::domain::prices::file::read_prices;
use crate::domain::prices::price::{PriceKind, SourcedPrice};
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;
use crate::domain::templates::check::{Target, validate};
use crate::domain::templates::document::Source;
use crate::domain::templates::fleet::Fleet;
use crate::domain::templates::fleet_node::FleetNode;
use crate::domain::templates::kinds::typhoon;
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::machines::MachineGroup;
use crate::domain::templates::visibility::text::hide_text;

const REPOSITORY: &str = "git::https://github.com/poseidon/typhoon";
const PRICES: &str = "\
cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of
azure,eastus,Standard_DS1_v2,linux,on-demand,0.073,USD,2020-01-01
azure,eastus,Standard_D2as_v5,linux,on-demand,0.086,USD,2020-01-01";

/// A module of workers with the label `p`. Its further `lines` begin on line 5.
fn pool(platform: &str, release: &str, lines: &str) -> String {
    format!(
        r#"# ours
module "p" {{
  source = "{REPOSITORY}//{platform}/flatcar-linux/kubernetes/workers?ref={release}"
  name = "p" # kept
{lines}
}}
"#
    )
}

fn worker(number: u8) -> FleetNode {
    let name = format!("p-worker-aaa{}", char::from(b'a' + number));
    let node = Snapshot::example(&name, "", &[]);
    let object = Object::new(
        ClusterId(uuid::Uuid::nil()),
        node.seen("10:00").header(),
        &node,
    );
    let record = NodeRecord::of(&[&object]).unwrap();

    FleetNode {
        pool: Some("p-worker".to_owned()),
        templates: vec![Reference::new("TyphoonModules", "p")],
        ..FleetNode::of(&record)
    }
}

fn prices() -> Vec<SourcedPrice> {
    let mut prices = Vec::new();
    for price in read_prices(PRICES.as_bytes(), PriceKind::List).unwrap() {
        prices.push(SourcedPrice {
            is_imported: false,
            id: 0,
            source: String::new(),
            price,
        });
    }
    prices
}

/// Previews an edit for a cluster that has 20 workers of the module `p`.
fn preview(before: &str, after: &str) -> Impact {
    let fleet = Fleet {
        cluster: Some(ids::fresh()),
        now: at("12:00"),
        nodes: (0..20).map(worker).collect(),
        prices: prices(),
        ..Fleet::default()
    };
    let target = Target::default();
    let live = LiveObject {
        manifest: Source::read_one(before).unwrap().defaulted(&target),
        ..LiveObject::default()
    };

    let edited = Source::read_one(after).unwrap();
    let step = Step::new(&edited, Some(live), &target, false);
    assess(&[step], &fleet, None)
}

/// The errors of a text, one on each line.
fn errors(text: &str) -> String {
    let errors = validate(text, &Target::default()).errors;
    errors.iter().map(|error| format!("{error}\n")).collect()
}

#[test]
fn whether_a_change_rolls_and_how_fast_depends_on_platform_and_release() {
    let none = "Replaces no nodes";
    let by_two = "Replaces 20 of 20 nodes, at most 2 at a time";
    let by_three = "Replaces 20 of 20 nodes, at most 3 at a time";
    let by_four = "Replaces 20 of 20 nodes, at most 4 at a time";
    let maybe = "May replace 20 of 20 nodes, at most 2 at a time";
    let refresh = "Rolls the workers: an instance refresh";

    for (platform, release, line, headline, effect) in [
        ("aws", "v1.36.1", "disk_size = 40", by_two, refresh),
        ("aws", "v1.24.3", "disk_size = 40", none, "Reaches only"),
        ("aws", "main", "disk_size = 40", maybe, "May roll"),
        ("aws", "v1.36.1", "disk_size = var.size", maybe, "Rolls"),
        (
            "aws",
            "v1.36.1",
            "disk_size = \"30\"",
            none,
            "Changes nothing",
        ),
        (
            "aws",
            "v1.36.1",
            "os_image = \"flatcar-beta\"",
            none,
            "Is ignored",
        ),
        ("aws", "v1.36.1", "worker_count = 9", none, "Scales"),
        (
            "google-cloud",
            "v1.24.4",
            "preemptible = true",
            by_three,
            "Rolls",
        ),
        (
            "azure",
            "v1.33.1",
            "priority = \"Spot\"",
            none,
            "Reaches only",
        ),
        ("azure", "v1.33.2", "priority = \"Spot\"", by_four, "Rolls"),
    ] {
        let impact = preview(&pool(platform, release, ""), &pool(platform, release, line));
        assert_eq!(impact.headline(), headline, "{platform} {release} {line}");

        let changes = &impact.objects[0].changes;
        assert!(changes[0].effect.starts_with(effect), "{changes:?}");
    }
}

/// A module whose pool's name only Terraform knows, so that any worker may be its own.
fn pool_with_unknown_name(label: &str, lines: &str) -> String {
    pool("aws", "v1.36.1", lines)
        .replace("name = \"p\"", "name = var.n")
        .replace("module \"p\"", &format!("module \"{label}\""))
}

#[test]
fn nodes_that_fit_two_modules_may_roll() {
    let other = pool("aws", "v1.36.1", "").replace("name = \"p\"", "name = \"other\"");
    let unchanged = other + &pool_with_unknown_name("r", "");
    let before = unchanged.clone() + &pool_with_unknown_name("q", "");
    let after = unchanged + &pool_with_unknown_name("q", "disk_size = 40");

    let headline = preview(&before, &after).headline();
    assert!(headline.starts_with("May replace 20"), "{headline}");
}

#[test]
fn a_renamed_variable_rolls_nothing() {
    let cluster = |release| {
        pool("aws", release, "")
            .replace("/workers", "")
            .replace("  name", "  cluster_name")
    };
    let impact = preview(&cluster("v1.25.4"), &cluster("v1.36.1"));

    // Only the change of `source` rolls the workers.
    let changes = &impact.objects[0].changes;
    let rolling = changes
        .iter()
        .filter(|change| change.effect.starts_with("Rolls"));
    assert_eq!(rolling.count(), 1, "{changes:#?}");
}

#[test]
fn other_blocks_may_hold_a_manifest_and_viewers_get_none_of_their_credentials() {
    let other_blocks = r#"provider "a" { token = "hush" }
resource "a" "b" {
  body = <<Y
apiVersion: v1
kind: Namespace
Y
}
"#;
    let text = pool("aws", "v1.36.1", "") + other_blocks;
    assert_eq!(Source::read_one(&text).unwrap().name(), "p");

    let shown = hide_text(&text);
    assert!(!shown.contains("hush"));
    assert!(shown.contains("module \"p\""));
}

#[test]
fn a_default_that_changed_with_the_release_shows_in_the_cost() {
    let lines = "region = \"eastus\"\nworker_count = 2";
    let impact = preview(
        &pool("azure", "v1.25.1", lines),
        &pool("azure", "v1.25.3", lines),
    );

    let before = impact.machines[0].before.clone().unwrap();
    assert_eq!(before.instance_type.unwrap(), "Standard_DS1_v2");
    assert_eq!(before.per_node_month.unwrap().to_string(), "53.29");
    assert_eq!(json!(impact.cost[0].before), "0.146");

    let after = impact.machines[0].after.clone().unwrap();
    assert_eq!(after.instance_type.unwrap(), "Standard_D2as_v5");
    assert_eq!(after.per_node_month.unwrap().to_string(), "62.78");
    assert_eq!(json!(impact.cost[0].most_after), "0.172");
}

#[test]
fn variables_are_held_against_the_release_and_broken_hcl_gets_its_line() {
    let lines = "region = \"x\"\nworker_count = \"many\"\nephemeral_disk = var.x";
    let found = errors(&pool("azure", "v1.36.1", lines));
    for error in [
        "line 5, p.region: became location in v1.30.3",
        "line 6, p.worker_count: must be a number",
        "line 2, p.location: is required",
    ] {
        assert!(found.contains(error), "{found}");
    }
    assert!(!found.contains("ephemeral"), "{found}");

    assert_eq!(errors(&pool("azure", "abc123", "odd = 1")), "");

    let broken = pool("aws", "v1.36.1", "\nname2 = = 1");
    assert!(errors(&broken).starts_with("line 6: This is not valid HCL"));
}

fn mentions_bastions(findings: &[Invalid]) -> bool {
    findings
        .iter()
        .any(|finding| finding.field.as_deref() == Some("p.bastion_count"))
}

#[test]
fn a_fork_may_have_variables_of_its_own() {
    let upstream = pool("aws", "v1.31.3", "bastion_count = 1");
    assert!(mentions_bastions(
        &validate(&upstream, &Target::default()).errors
    ));

    for fork in [
        upstream.replace("poseidon", "platform"),
        upstream.replace("v1.31.3", "v1.31.3-platform.2"),
    ] {
        let validation = validate(&fork, &Target::default());
        assert!(validation.valid, "{validation:?}");
        assert!(mentions_bastions(&validation.warnings), "{validation:?}");
    }
}

#[test]
fn the_form_keeps_comments_and_expressions_and_viewers_get_no_snippets() {
    let lines = "  worker_count = var.n // why
  disk_size    = 40
  snippets = [<<EOT
s3cret
EOT
]";
    let text = pool("aws", "v1.36.1", lines);

    let typed = HashMap::from([
        ("spec.p.instance_type".to_owned(), "m5.large".to_owned()),
        ("spec.p.disk_size".to_owned(), String::new()),
        ("spec.p.worker_count".to_owned(), "${var.m}".to_owned()),
    ]);
    let expected = text
        .replace("var.n", "var.m")
        .replace("  disk_size    = 40\n", "")
        .replace("]\n}", "]\n  instance_type = \"m5.large\"\n}");
    assert_eq!(Source::read_one(&text).unwrap().with_form(&typed), expected);

    let shown = hide_text(&text);
    assert!(!shown.contains("s3cret"));
    assert!(shown.contains("worker_count = var.n"));
}

proptest::proptest! {
    #[test]
    fn no_text_panics(lines in "[a-c =\"\\[\\]{}$<E\n#,.1é-]{0,40}") {
        let _ = validate(&pool("aws", "v1.36.1", &lines), &Target::default());
    }
}

/// The workers of a cluster on bare metal that has this list of machines.
fn bare_metal_workers(list: &str) -> MachineGroup {
    let source =
        "git::https://example.com/typhoon//bare-metal/flatcar-linux/kubernetes?ref=v1.25.4";
    let text = format!("module \"m\" {{\n  source = \"{source}\"\n  workers = {list}\n}}\n");

    let groups = typhoon::groups(&Source::read_one(&text).unwrap().value);
    groups
        .into_iter()
        .find(|group| !group.is_controller)
        .unwrap()
}

#[test]
fn machines_that_an_expression_lists_are_unknown_and_not_none() {
    let unlisted = bare_metal_workers("local.workers");
    assert_eq!(unlisted.count, None);
    assert_eq!(unlisted.hosts, None);

    let unnamed = bare_metal_workers("[{ domain = var.first }]");
    assert_eq!(unnamed.count, Some(1));
    assert_eq!(unnamed.hosts, None);

    let named = bare_metal_workers("[{ domain = \"a\" }]");
    assert_eq!(named.count, Some(1));
    assert_eq!(named.hosts, Some(vec!["a".to_owned()]));
}

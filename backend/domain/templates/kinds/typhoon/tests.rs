use std::collections::HashMap;

use crate::domain::base::ids::{self, ClusterId};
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
use crate::domain::templates::visibility::text::hide_text;

fn pool(platform: &str, release: &str, lines: &str) -> String {
    format!(
        "# ours\nmodule \"p\" {{\n  source = \"git::https://github.com/poseidon/typhoon//{platform}/flatcar-linux/kubernetes/workers?ref={release}\"\n  name = \"p\" # kept\n{lines}\n}}\n"
    )
}

fn preview(before: &str, after: &str) -> Impact {
    let node = |number: u8| {
        let node = Snapshot::example(
            &format!("p-worker-aaa{}", char::from(b'a' + number)),
            "",
            &[],
        );
        let record = NodeRecord::of(&[&Object::new(
            ClusterId(uuid::Uuid::nil()),
            node.seen("10:00").header(),
            &node,
        )])
        .unwrap();
        FleetNode {
            pool: Some("p-worker".to_owned()),
            templates: vec![Reference::new("TyphoonModules", "p")],
            ..FleetNode::of(&record)
        }
    };
    let prices = "cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of
        azure,eastus,Standard_DS1_v2,linux,on-demand,0.073,USD,2020-01-01\nazure,eastus,Standard_D2as_v5,linux,on-demand,0.086,USD,2020-01-01";
    let prices = read_prices(prices.as_bytes(), PriceKind::List)
        .unwrap()
        .into_iter()
        .map(|price| SourcedPrice {
            is_imported: false,
            id: 0,
            source: String::new(),
            price,
        });
    let fleet = Fleet {
        cluster: Some(ids::fresh()),
        now: at("12:00"),
        nodes: (0..20).map(node).collect(),
        prices: prices.collect(),
        ..Fleet::default()
    };
    let live = LiveObject {
        manifest: Source::read_one(before)
            .unwrap()
            .defaulted(&Target::default()),
        ..LiveObject::default()
    };
    assess(
        &[Step::new(
            &Source::read_one(after).unwrap(),
            Some(live),
            &Target::default(),
            false,
        )],
        &fleet,
    )
}

#[test]
fn whether_a_change_rolls_and_how_fast_depends_on_platform_and_release() {
    for (platform, release, line, headline, effect) in [
        (
            "aws",
            "v1.36.1",
            "disk_size = 40",
            "Replaces 20 of 20 nodes, at most 2 at a time",
            "Rolls the workers: an instance refresh",
        ),
        (
            "aws",
            "v1.24.3",
            "disk_size = 40",
            "Replaces no nodes",
            "Reaches only",
        ),
        (
            "aws",
            "main",
            "disk_size = 40",
            "May replace 20 of 20 nodes, at most 2 at a time",
            "May roll",
        ),
        (
            "aws",
            "v1.36.1",
            "disk_size = var.size",
            "May replace 20 of 20 nodes, at most 2 at a time",
            "Rolls",
        ),
        (
            "aws",
            "v1.36.1",
            "disk_size = \"30\"",
            "Replaces no nodes",
            "Changes nothing",
        ),
        (
            "aws",
            "v1.36.1",
            "os_image = \"flatcar-beta\"",
            "Replaces no nodes",
            "Is ignored",
        ),
        (
            "aws",
            "v1.36.1",
            "worker_count = 9",
            "Replaces no nodes",
            "Scales",
        ),
        (
            "google-cloud",
            "v1.24.4",
            "preemptible = true",
            "Replaces 20 of 20 nodes, at most 3 at a time",
            "Rolls",
        ),
        (
            "azure",
            "v1.33.1",
            "priority = \"Spot\"",
            "Replaces no nodes",
            "Reaches only",
        ),
        (
            "azure",
            "v1.33.2",
            "priority = \"Spot\"",
            "Replaces 20 of 20 nodes, at most 4 at a time",
            "Rolls",
        ),
    ] {
        let impact = preview(&pool(platform, release, ""), &pool(platform, release, line));
        assert_eq!(impact.headline(), headline, "{platform} {release} {line}");
        assert!(
            impact.objects[0].changes[0].effect.starts_with(effect),
            "{:?}",
            impact.objects[0].changes
        );
    }
}

#[test]
fn nodes_that_fit_two_modules_may_roll_and_a_renamed_variable_rolls_nothing() {
    let twins = |line: &str| {
        let nameless = |label: &str, line| {
            pool("aws", "v1.36.1", line)
                .replace("name = \"p\"", "name = var.n")
                .replace("\"p\"", label)
        };
        pool("aws", "v1.36.1", "").replace("name = \"p", "name = \"other")
            + &nameless("\"r\"", "")
            + &nameless("\"q\"", line)
    };
    assert!(
        preview(&twins(""), &twins("disk_size = 40"))
            .headline()
            .starts_with("May replace 20")
    );
    let cluster = |release| {
        pool("aws", release, "")
            .replace("/workers", "")
            .replace("  name", "  cluster_name")
    };
    let changes = preview(&cluster("v1.25.4"), &cluster("v1.36.1"))
        .objects
        .remove(0)
        .changes;
    assert_eq!(
        changes
            .iter()
            .filter(|change| change.effect.starts_with("Rolls"))
            .count(),
        1,
        "{changes:#?}"
    );
}

#[test]
fn other_blocks_may_hold_a_manifest_and_viewers_get_none_of_their_credentials() {
    let others = "provider \"a\" { token = \"hush\" }\nresource \"a\" \"b\" {\n  body = <<Y\napiVersion: v1\nkind: Namespace\nY\n}\n";
    let text = pool("aws", "v1.36.1", "") + others;
    assert_eq!(Source::read_one(&text).unwrap().name(), "p");
    assert!(!hide_text(&text).contains("hush") && hide_text(&text).contains("module \"p\""));
}

#[test]
fn a_default_that_changed_with_the_release_shows_in_the_cost() {
    let [before, after] = ["v1.25.1", "v1.25.3"]
        .map(|release| pool("azure", release, "region = \"eastus\"\nworker_count = 2"));
    let impact = preview(&before, &after);
    let sides =
        [&impact.machines[0].before, &impact.machines[0].after].map(|side| side.clone().unwrap());
    assert_eq!(
        sides.map(|side| format!(
            "{} {}",
            side.instance_type.unwrap(),
            side.per_node_month.unwrap()
        )),
        ["Standard_DS1_v2 53.29", "Standard_D2as_v5 62.78"]
    );
    assert_eq!(
        serde_json::json!([impact.cost[0].before, impact.cost[0].most_after]),
        serde_json::json!(["0.146", "0.172"])
    );
}

#[test]
fn variables_are_held_against_the_release_and_broken_hcl_gets_its_line() {
    let errors = |text: &str| {
        validate(text, &Target::default())
            .errors
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("\n")
    };
    let found = errors(&pool(
        "azure",
        "v1.36.1",
        "region = \"x\"\nworker_count = \"many\"\nephemeral_disk = var.x",
    ));
    assert!(
        found.contains("line 5, p.region: became location in v1.30.3")
            && found.contains("line 6, p.worker_count: must be a number"),
        "{found}"
    );
    assert!(found.contains("line 2, p.location: is required") && !found.contains("ephemeral"));
    assert_eq!(errors(&pool("azure", "abc123", "odd = 1")), "");
    assert!(
        errors(&pool("aws", "v1.36.1", "\nname2 = = 1"))
            .starts_with("line 6: This is not valid HCL")
    );
}

#[test]
fn a_fork_may_have_variables_of_its_own() {
    let upstream = pool("aws", "v1.31.3", "bastion_count = 1");
    let on_bastions = |findings: &[crate::domain::base::invalid::Invalid]| {
        findings
            .iter()
            .any(|finding| finding.field.as_deref() == Some("p.bastion_count"))
    };
    assert!(on_bastions(&validate(&upstream, &Target::default()).errors));
    for fork in [
        upstream.replace("poseidon", "platform"),
        upstream.replace("v1.31.3", "v1.31.3-platform.2"),
    ] {
        let validation = validate(&fork, &Target::default());
        assert!(
            validation.valid && on_bastions(&validation.warnings),
            "{validation:?}"
        );
    }
}

#[test]
fn the_form_keeps_comments_and_expressions_and_viewers_get_no_snippets() {
    let text = pool(
        "aws",
        "v1.36.1",
        "  worker_count = var.n // why\n  disk_size    = 40\n  snippets = [<<EOT\ns3cret\nEOT\n]",
    );
    let typed = [
        ("instance_type", "m5.large"),
        ("disk_size", ""),
        ("worker_count", "${var.m}"),
    ]
    .map(|(name, value)| (format!("spec.p.{name}"), value.to_owned()));
    let expected = text
        .replace("var.n", "var.m")
        .replace("  disk_size    = 40\n", "")
        .replace("]\n}", "]\n  instance_type = \"m5.large\"\n}");
    assert_eq!(
        Source::read_one(&text)
            .unwrap()
            .with_form(&HashMap::from(typed)),
        expected
    );
    assert!(
        !hide_text(&text).contains("s3cret") && hide_text(&text).contains("worker_count = var.n")
    );
}

proptest::proptest! {
    #[test]
    fn no_text_panics(lines in "[a-c =\"\\[\\]{}$<E\n#,.1é-]{0,40}") {
        let _ = validate(&pool("aws", "v1.36.1", &lines), &Target::default());
    }
}

#[test]
fn machines_that_an_expression_lists_are_unknown_and_not_none() {
    let workers = |list: &str| {
        let source =
            "git::https://example.com/typhoon//bare-metal/flatcar-linux/kubernetes?ref=v1.25.4";
        let text = format!("module \"m\" {{\n  source = \"{source}\"\n  workers = {list}\n}}\n");
        let groups = typhoon::groups(&Source::read_one(&text).unwrap().value);
        groups
            .into_iter()
            .find(|group| !group.is_controller)
            .map(|group| (group.count, group.hosts))
    };
    assert_eq!(workers("local.workers"), Some((None, None)));
    assert_eq!(workers("[{ domain = var.first }]"), Some((Some(1), None)));
    assert_eq!(
        workers("[{ domain = \"a\" }]"),
        Some((Some(1), Some(vec!["a".to_owned()])))
    );
}

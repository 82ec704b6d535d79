//! What the command prints, and its exit codes.

use serde_json::json;

use super::setup::*;
use crate::support::assert_contains;

#[tokio::test]
async fn the_report_opens_with_its_answer_and_groups_equal_launches() {
    let folder = Folder::new();
    folder.write("app.json", as_lines(&[deployment("web", 3, "9")]));
    let run = folder.run(&["pool.yaml", "app.json", "--timings"]).await;
    let expected = "\
Karpenter would launch 3 nodes for 3 pods: +$1,752 a month.

Launches
  NODES  POOL     INSTANCE TYPE  CAPACITY   ZONE      A MONTH  PODS  WORKLOADS
  3      general  m6i.4xlarge    on-demand  any of 3  $1,752   3     shop/web
";
    assert!(run.printed.starts_with(expected), "{}", run.printed);
    assert!(run.errors.starts_with("timings: read="), "{}", run.errors);
    assert_contains(&run.errors, " solve=");
}

#[tokio::test]
async fn pods_that_fit_nowhere_come_first_and_fail_only_a_gate() {
    let folder = Folder::new();
    let workloads = [deployment("web", 1, "1"), deployment("huge", 2, "64")];
    folder.write("app.json", as_lines(&workloads));
    let gated = async |gates| {
        folder
            .run(&["pool.yaml", "app.json", "--fail-on", gates])
            .await
    };

    let run = gated("limit-below-use").await;
    assert_eq!(run.code, Some(0), "{}", run.errors);
    let opening = "2 pods of shop/huge would fit no pool.\nKarpenter would launch 1 node";
    assert!(run.printed.starts_with(opening), "{}", run.printed);
    let reason = "shop/Deployment/huge: 2 pods\n    general (too-large): ";
    assert_contains(&run.printed, reason);

    let failed = gated("limit-below-use,unschedulable").await;
    assert_eq!(failed.code, Some(3));
    assert_eq!(failed.printed, run.printed);
    assert_contains(&failed.errors, "unschedulable");
}

#[tokio::test]
async fn consolidation_lists_its_steps_and_the_nodes_that_stay() {
    let mut protected = running_pod("db", 0, "1", "held");
    protected["metadata"]["annotations"] = json!({"karpenter.sh/do-not-disrupt": "true"});
    let objects = [
        node("held", "m6i.large", ZONES[0]),
        protected,
        node("idle", "m6i.4xlarge", ZONES[0]),
        running_pod("web", 0, "3", "idle"),
    ];
    let folder = Folder::new();
    folder.write("dump.json", as_lines(&objects));

    let run = folder.run(&["pool.yaml", "dump.json"]).await;
    let unchanged = "Karpenter would launch and remove no node.\nThe nodes cost $657 a month.\n";
    assert!(run.printed.starts_with(unchanged), "{}", run.printed);

    let run = folder
        .run(&["pool.yaml", "dump.json", "--consolidate"])
        .await;
    for part in [
        "Karpenter would remove 1 node and launch 1 node: -$438 a month (-67%).\n",
        "The nodes cost $657 a month now, and $219 afterwards.\n",
        "1. Underutilized: replace idle with new-1 (m6i.xlarge, on-demand)\n",
        "Nodes that stay\n",
        "\n  held: ",
    ] {
        assert_contains(&run.printed, part);
    }
}

#[tokio::test]
async fn control_characters_of_a_file_never_reach_the_terminal() {
    let command = "\u{1b}[2J\u{9b}2J";
    let mut web = deployment("web", 1, "1");
    web["spec"]["template"]["spec"]["nodeSelector"] = json!({command: command});
    web["spec"][command] = json!(1);
    let other = json!({"apiVersion": "example.com/v1", "kind": command});
    let folder = Folder::new();
    folder.write("app.json", as_lines(&[web, other]));
    folder.write("bad.json", as_lines(&[deployment("web", 1, command)]));

    for args in [
        ["pool.yaml", "app.json", "--output=text"],
        ["pool.yaml", "app.json", "--output=json"],
        ["pool.yaml", "app.json", "--fail-on=unschedulable"],
        ["pool.yaml", "bad.json", "--output=text"],
    ] {
        let run = folder.run(&args).await;
        let shown = (run.printed + &run.errors).replace('\n', "");
        assert!(
            !shown.is_empty() && !shown.contains(char::is_control),
            "{shown:?}"
        );
    }
}

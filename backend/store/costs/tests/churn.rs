//! What churn finds in a chain of replacements.

use chrono::TimeDelta;
use rust_decimal::dec;

use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::{Range, at};
use crate::domain::costs::churn::ChurnKind;
use crate::domain::history::event::Event;
use crate::domain::kubernetes::snapshot::Snapshot;
use crate::domain::observations::observation::Sighting;
use crate::store::clusters::directory;
use crate::store::costs::churn;
use crate::store::costs::tests::support::{GIB, node, pod, pod_seen, size};
use crate::store::example::Ledger;

const REPLACEMENTS: i64 = 40;

/// One node of the chain. Each starts 10 minutes after the one that it replaces, and 3 minutes
/// before that one is gone.
fn chain_link(number: i64) -> Vec<Sighting> {
    let minute = |minute: i64| {
        let time = at("10:00") + TimeDelta::minutes(number * 10 + minute);
        time.format("%H:%M").to_string()
    };
    let name = format!("web-{number}");
    let claim = Snapshot::request(&name)
        .created(&minute(0))
        .labelled("node.kubernetes.io/instance-type", "c5.xlarge")
        .launched(&format!("i-{name}"), &minute(0))
        .condition("Initialized", true, "Initialized", &minute(1));
    let mut node = node(&name, "c5.xlarge", size(4_000, 8 * GIB, 0)).created(&minute(0));
    node.name = format!("n{number}");
    let pod = pod("shop", &name, &node.name, size(1, 1, 0), at(&minute(1)));
    let mut sightings = vec![claim.seen(&minute(1)), node.seen(&minute(1)), pod_seen(pod)];

    if number > 0 {
        let text = format!(
            "NodeClaim/{name} karpenter DisruptionLaunching Launching NodeClaim: Underutilized"
        );
        sightings.push(Event::example(&minute(0), &text).seen());
    }
    if number < REPLACEMENTS {
        let leaving = claim
            .condition("DisruptionReason", true, "Underutilized", &minute(11))
            .deleting(&minute(11));
        sightings.push(leaving.gone(&minute(13)));
        sightings.push(node.gone(&minute(13)));
    }
    sightings
}

#[tokio::test]
async fn forty_like_for_like_replacements_are_one_finding() {
    let ledger = Ledger::new().await;
    ledger
        .set_price("c5.xlarge", dec!(0.153), at("00:00"))
        .await;
    for number in 0..=REPLACEMENTS {
        ledger.see(chain_link(number)).await;
    }
    ledger.watch_until(at("18:00")).await;

    let range = Range {
        from: at("09:00"),
        to: at("18:00"),
    };
    let conn = &mut ledger.conn().await;
    let context = QueryContext {
        directory: directory::load(conn).await.unwrap(),
        ..QueryContext::default()
    };
    let findings = churn::findings(conn, &context, range).await.unwrap();
    let [replacing, booting] = findings.as_slice() else {
        panic!("expected two findings, and got {}", findings.len());
    };

    assert_eq!(replacing.kind, ChurnKind::LikeForLike);
    assert_eq!(replacing.nodes, 40);
    assert_eq!(replacing.cost.unwrap().decimal(), dec!(0.306));

    assert_eq!(booting.kind, ChurnKind::Booting);
    assert_eq!(booting.nodes, 1);
    assert_eq!(booting.cost.unwrap().decimal(), dec!(0.00255));
}

//! What releases have stored must still be read whole, and their ids must still be derived in the same way.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use uuid::uuid;

use crate::domain::base::ids::ClusterId;
use crate::domain::base::money::Amounts;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::history::cause::{EndCause, StartCause};
use crate::domain::history::event::Event;
use crate::domain::previews::step::Step;
use crate::domain::previews::view::{Outcome, Preview};
use crate::domain::records::object::Object;
use crate::domain::templates::lineage::Legacy;
use crate::domain::templates::live::LiveObject;

/// Values of each JSON column, by its name.
const FORMAT_1: &str = include_str!("../tests/fixtures/released/format-1/stored.json");

const CLUSTER: ClusterId = ClusterId(uuid!("01a2bfde-081b-7101-bbf1-a7345455b5a6"));

/// Reads each sample of a column and writes it again. The type may have gained fields, but may have lost none.
fn assert_read_whole<Stored: DeserializeOwned + Serialize>(column: &str) {
    let columns: Value = serde_json::from_str(FORMAT_1).unwrap();
    let samples = columns[column].as_array().unwrap();
    assert!(!samples.is_empty(), "{column} has no samples");
    for sample in samples {
        let read: Stored = serde_json::from_value(sample.clone())
            .unwrap_or_else(|error| panic!("{column}: {error}"));
        let written = serde_json::to_value(read).unwrap();
        assert_kept(sample, &written, column);
    }
}

fn assert_kept(stored: &Value, written: &Value, path: &str) {
    match stored {
        Value::Object(fields) => {
            for (name, value) in fields {
                assert_kept(value, &written[name], &format!("{path}.{name}"));
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                assert_kept(item, &written[index], &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(written, stored, "{path}"),
    }
}

#[test]
fn every_json_column_of_format_1_is_read_whole() {
    assert_read_whole::<Object>("objects.body");
    assert_read_whole::<StartCause>("nodes.start_cause");
    assert_read_whole::<EndCause>("nodes.end_cause");
    assert_read_whole::<Billing>("nodes.billing");
    assert_read_whole::<Event>("events.body");
    assert_read_whole::<LiveObject>("templates.live");
    assert_read_whole::<Legacy>("revisions.legacy");
    assert_read_whole::<Preview>("previews.body");
    assert_read_whole::<Vec<Step>>("previews.steps");
    assert_read_whole::<Outcome>("previews.outcome");
    assert_read_whole::<Amounts>("bills.invoiced");
}

#[test]
fn ids_are_derived_as_in_format_1() {
    let uid = "5f0c2a9e-7d41-4c1b-9a53-0e6f1b2c3d4e";
    assert_eq!(
        CLUSTER.object(uid).0,
        uuid!("992248ad-53d6-5372-93d0-1574eec5a108")
    );
    assert_eq!(
        CLUSTER.event(uid).0,
        uuid!("992248ad-53d6-5372-93d0-1574eec5a108")
    );
    assert_eq!(
        CLUSTER.pool(Provisioner::Gke, "default").0,
        uuid!("8f5fee8a-5d27-5e73-b3e8-e35eec008e58")
    );

    let since: Time = "2026-11-15T14:31:36Z".parse().unwrap();
    assert_eq!(
        CLUSTER.backoff("workers", Some(since)),
        uuid!("b833511b-9878-58a8-8c7b-35af6861fa3d")
    );
    assert_eq!(
        CLUSTER.backoff("workers", None),
        uuid!("37d80e95-65bc-5785-9ea1-ba4451a09b38")
    );
}

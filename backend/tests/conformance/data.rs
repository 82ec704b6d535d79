//! Reads other people's files from the folder that `NODELEDGER_TEST_DATA` names.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::support::{Rig, test_data};

/// A row of a CSV file, by the names of its columns.
pub type Row = HashMap<String, String>;

/// Returns the full path of a file in the folder.
pub fn data(path: &str) -> PathBuf {
    test_data().join(path)
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(data(path)).unwrap()
}

/// Reads a CSV file from the folder's `clouds`.
pub fn rows(path: &str) -> Vec<Row> {
    let text = read(&format!("clouds/{path}"));
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

/// Installs one of Karpenter's CRDs, or a folder of them.
pub fn install(rig: &Rig, path: &str) {
    let path = data("karpenter/crds").join(path).display().to_string();
    rig.kubectl(&["apply", "--server-side", "--force-conflicts", "-f", &path]);
    rig.kubectl(&["wait", "--for=condition=Established", "-f", &path]);
}

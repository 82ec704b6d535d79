//! Against other people's files, in the folder that `NODELEDGER_TEST_DATA` names.

mod google_types;
mod history;
mod prices;
mod templates;
mod typhoon;

use std::path::PathBuf;

use crate::support::{Rig, test_data};

fn data(path: &str) -> PathBuf {
    test_data().join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(data(path)).unwrap()
}

/// Installs one of Karpenter's CRDs, or a folder of them.
fn install(rig: &Rig, path: &str) {
    let path = data("karpenter/crds").join(path).display().to_string();
    rig.kubectl(&["apply", "--server-side", "--force-conflicts", "-f", &path]);
    rig.kubectl(&["wait", "--for=condition=Established", "-f", &path]);
}

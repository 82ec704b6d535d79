//! What the tests stand on. Everything here stays on loopback.

mod client;
mod empty_database;
mod gateway;
mod needs;
pub mod objects;
mod relay;
mod rig;
mod server;
mod stand_in;

use std::{fmt::Debug, path::PathBuf, time::Duration};

pub use client::{Client, Reply};
pub use gateway::Gateway;
pub use needs::{browser_script, faketime_library, node_script, require, test_data, tool};
pub use relay::Relay;
pub use rig::Rig;
pub use server::{ADMIN_TOKEN, Server, program};
pub use stand_in::{Answer, Call, StandIn, gzip};
use tokio::{
    process::Command,
    time::{Instant, sleep},
};

pub const PRICE_HEADER: &str =
    "cloud,region,instance_type,os,capacity_type,price_per_hour,currency,as_of";
pub const M5_LARGE: &str = "aws,us-east-1,m5.large,linux,on-demand,0.096,USD,2020-01-01";

/// A file of the project.
pub fn project(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The path and text of every Rust file under a folder of `backend`.
pub fn sources(folder: &str) -> Vec<(String, String)> {
    let entries = std::fs::read_dir(project("backend").join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        let name = format!("{folder}/{}", path.file_name().unwrap().display());
        match path.extension() {
            None => sources(&name),
            Some(kind) if kind == "rs" => vec![(name, std::fs::read_to_string(path).unwrap())],
            Some(_) => Vec::new(),
        }
    };
    entries.flat_map(read).collect()
}

/// What a command prints. It must succeed.
pub async fn output_of(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{printed}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    printed
}

/// Reads again and again until the value passes. The limit only keeps a failure from hanging.
pub async fn until<T: Debug>(mut read: impl AsyncFnMut() -> T, passes: impl Fn(&T) -> bool) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        let value = read().await;
        if passes(&value) {
            return value;
        }
        assert!(
            Instant::now() < deadline,
            "gave up waiting; the last value was {value:#?}"
        );
        sleep(Duration::from_millis(50)).await;
    }
}

/// Asserts that a JSON value has these fields, whatever else it has.
#[track_caller]
pub fn assert_has(actual: &serde_json::Value, expected: serde_json::Value) {
    for (field, value) in expected.as_object().unwrap() {
        match value {
            serde_json::Value::Object(_) => assert_has(&actual[field], value.clone()),
            _ => assert_eq!(actual.get(field), Some(value), "{field} of {actual:#}"),
        }
    }
}

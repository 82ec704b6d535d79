//! Finds the optional programs and data that tests use.
//!
//! A test declares them as in `#[ignore = "needs control-plane, chromium"]`, and `scripts/test`
//! skips it where one is missing. Whatever uses such a part calls [`require`], so a forgotten
//! declaration fails even on a machine that has it.

use std::env;
use std::path::PathBuf;
use std::thread;

use tokio::process::Command;

use super::project_files::project;

/// Fails the running test unless it has declared this need.
pub fn require(need: &str) {
    // `scripts/test` sets this, with a line such as "a::test control-plane chromium" for each test
    // that has needs.
    let Ok(declarations) = env::var("DECLARED_NEEDS") else {
        return;
    };

    let thread = thread::current();
    let test = thread
        .name()
        .expect("the runner names each test's thread after the test");
    for line in declarations.lines() {
        let mut words = line.split_whitespace();
        if words.next() == Some(test) && words.any(|declared| declared == need) {
            return;
        }
    }

    panic!("{test} uses {need}, so it must list that in its #[ignore = \"needs ...\"]");
}

/// Prepares to run a program that `scripts/tool` installs.
pub fn tool(name: &str) -> Command {
    let need = match name {
        "docker-compose" => "compose",
        "moto_server" => "moto",
        "python" => "openapi-python-client",
        other => other,
    };
    require(need);

    let mut command = Command::new(project("scripts/tool"));
    command
        .arg(name)
        .current_dir(project(""))
        .env("NO_PROXY", "*")
        .env("KUBECONFIG", "/dev/null");
    command
}

/// Runs a script of `frontend/tests` that drives Chromium.
pub fn browser_script(script: &str) -> Command {
    require("chromium");
    node(script)
}

/// Runs a script of `frontend/tests` that needs only its npm packages.
pub fn node_script(script: &str) -> Command {
    require("npm");
    node(script)
}

fn node(script: &str) -> Command {
    let mut command = Command::new("node");
    command.arg(project("frontend/tests").join(script));
    command
}

/// Returns the folder with other people's files.
pub fn test_data() -> PathBuf {
    require("test-data");
    env::var_os("NODELEDGER_TEST_DATA")
        .expect("NODELEDGER_TEST_DATA names the folder")
        .into()
}

/// Returns the path of libfaketime, as `scripts/test` has found it.
pub fn faketime_library() -> PathBuf {
    require("faketime");
    env::var_os("FAKETIME_LIBRARY")
        .expect("FAKETIME_LIBRARY names libfaketimeMT.so.1")
        .into()
}

//! Against other people's files, in the folder that `NODELEDGER_TEST_DATA` names.

mod history;
mod prices;

use std::path::PathBuf;

fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("NODELEDGER_TEST_DATA").expect("NODELEDGER_TEST_DATA names the folder")).join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(data(path)).unwrap()
}

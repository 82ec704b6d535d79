//! Tests how the program finds a Postgres to run.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use crate::support::{assert_contains, program};

#[tokio::test]
async fn a_downloaded_postgres_that_cannot_run_is_named_with_what_it_lacks() {
    let home = TempDir::new().unwrap();
    let programs = home.path().join("data/postgresql-17/bin");
    fs::create_dir_all(&programs).unwrap();
    let loader =
        "error while loading shared libraries: libxml2.so.2: cannot open shared object file";
    let script = format!("#!/bin/sh\necho '{loader}' >&2\nexit 127\n");
    for name in ["initdb", "postgres"] {
        fs::write(programs.join(name), &script).unwrap();
    }

    // As root, nodeledger runs them as another user.
    let postgres = programs.join("postgres");
    for path in postgres
        .ancestors()
        .take_while(|path| path.starts_with(&home))
    {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    // No installed Postgres has this version.
    fs::create_dir_all(home.path().join("data/postgres/data")).unwrap();
    fs::write(home.path().join("data/postgres/data/PG_VERSION"), "99\n").unwrap();

    let output = program(home.path()).output().await.unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&message, "libxml2.so.2");
    assert_contains(&message, "apt install postgresql-99");
}

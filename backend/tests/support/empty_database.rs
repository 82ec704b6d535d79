//! Keeps an empty, migrated database for tests to copy. A copy is several times quicker than making
//! a database for each test.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::process::Command;
use tokio::sync::OnceCell;

use super::commands::{output_of, program};
use super::project_files::project;

static ORIGINAL: OnceCell<PathBuf> = OnceCell::const_new();

/// Puts a copy of the empty database into a server's data folder.
pub async fn copy_into(data_dir: &Path) {
    let original = ORIGINAL.get_or_init(find_or_make).await;
    fs::create_dir_all(data_dir).unwrap();

    // As root, the files must go on belonging to the user who runs Postgres.
    let mut copy = Command::new("cp");
    copy.arg("-Rp").arg(original).arg(data_dir.join("postgres"));
    output_of(&mut copy).await;
}

/// Returns the folder of the original, which is made anew whenever a migration changes.
async fn find_or_make() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let original = folder.join(format!("postgres-{:x}", hash_of_migrations()));
    if original.exists() {
        return original;
    }

    fs::create_dir_all(folder).unwrap();
    let home = TempDir::new_in(folder).unwrap();
    let made = home.path().join("data/postgres");
    fs::create_dir_all(&made).unwrap();

    // This command migrates the database and stops it cleanly, and stores nothing.
    output_of(program(home.path()).args(["token", "list"])).await;

    // Another run of the tests may have been quicker, and its folder is as good.
    let renamed = fs::rename(made, &original);
    assert!(original.exists(), "{renamed:?}");

    original
}

fn hash_of_migrations() -> u64 {
    let mut files: Vec<_> = fs::read_dir(project("migrations"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();

    let mut hasher = DefaultHasher::new();
    for file in files {
        file.file_name().hash(&mut hasher);
        fs::read(file).unwrap().hash(&mut hasher);
    }

    hasher.finish()
}

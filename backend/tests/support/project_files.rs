//! Finds the project's own files, for the tests that run its scripts or read its source.

use std::fs;
use std::path::PathBuf;

/// Returns the full path of a file that is named from the root of the project.
pub fn project(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Returns the path and the text of every Rust file under a folder of `backend`.
pub fn sources(folder: &str) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(project("backend").join(folder)).unwrap() {
        let path = entry.unwrap().path();
        let name = format!("{folder}/{}", path.file_name().unwrap().display());
        match path.extension() {
            None => files.extend(sources(&name)),
            Some(extension) if extension == "rs" => {
                files.push((name, fs::read_to_string(path).unwrap()));
            }
            Some(_) => {}
        }
    }
    files
}

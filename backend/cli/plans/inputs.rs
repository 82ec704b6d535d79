//! Finds and reads the files that a plan is given.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::collect::plans::files::{Fault, Files};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::{self, clean, count};

const LONGEST_PATH: usize = 1_000;
const KUSTOMIZE_ADVICE: &str =
    "If this is a patch, build the kustomization first: kustomize build FOLDER | nodeledger plan -";

/// Reads files, the manifests in folders, and standard input for `-`.
pub fn read_into(files: &mut Files, paths: &[PathBuf]) -> Result<()> {
    let mut found = Found::default();
    for path in paths {
        found.add(path)?;
    }

    for path in &found.files {
        let name = name_of(path);
        let bytes = read_bytes(path)?;
        let text = text::decode(&bytes).map_err(|invalid| fault(path, invalid))?;
        // A program that fails leaves its pipe empty, and a gate must not pass for that.
        if paths.contains(path) && text.trim().is_empty() {
            bail!("{name} is empty");
        }
        if let Err(fault) = files.add(&name, &text) {
            // A patch is no whole manifest, and repeats the name of the object that it changes.
            ensure!(!found.has_kustomization, "{fault}\n{KUSTOMIZE_ADVICE}");
            bail!(fault);
        }
    }
    if let Some(first) = found.settings.first() {
        let mut names = name_of(first);
        if found.settings.len() > 1 {
            names += &format!(" and {}", count(found.settings.len() - 1, "such file"));
        }
        files.note(format!(
            "The plan skips {names}. For those to count, give it the output of \
             `kustomize build` or `helm template`."
        ));
    }

    ensure!(
        paths.is_empty() || !files.is_empty(),
        "the files hold no pool, workload or other object that a plan reads"
    );
    Ok(())
}

/// Reads a file that is no manifest.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let text = text::decode(&bytes).map_err(|invalid| fault(path, invalid))?;
    Ok(text.into_owned())
}

pub fn fault(path: &Path, invalid: Invalid) -> Fault {
    Fault {
        file: name_of(path),
        invalid,
    }
}

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

fn name_of(path: &Path) -> String {
    if is_standard_input(path) {
        return "(standard input)".to_owned();
    }
    clean(&path.display().to_string(), LONGEST_PATH)
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", name_of(path))
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let size = fs::metadata(path).map_or(0, |metadata| metadata.len());
    ensure!(size <= Files::MAX_BYTES, fault(path, Files::too_large()));

    let input: Box<dyn Read> = if is_standard_input(path) {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).with_context(|| cannot_read(path))?)
    };
    // A pipe has no size, so one byte more than is allowed shows that it is too long.
    let mut bytes = Vec::with_capacity(size as usize);
    let size = input
        .take(Files::MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .with_context(|| cannot_read(path))? as u64;
    ensure!(size <= Files::MAX_BYTES, fault(path, Files::too_large()));
    Ok(bytes)
}

#[derive(Default)]
struct Found {
    files: Vec<PathBuf>,
    /// The files in folders that hold the settings of Kustomize or Helm.
    settings: Vec<PathBuf>,
    has_kustomization: bool,
    /// A link can lead to a file a second time, or to a folder above itself.
    visited: HashSet<PathBuf>,
}

impl Found {
    fn add(&mut self, path: &Path) -> Result<()> {
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if !self.visited.insert(target) {
            return Ok(());
        }
        if is_standard_input(path) || !path.is_dir() {
            self.files.push(path.to_owned());
            return Ok(());
        }

        let mut entries = Vec::new();
        for entry in fs::read_dir(path).with_context(|| cannot_read(path))? {
            entries.push(entry.with_context(|| cannot_read(path))?.path());
        }
        entries.sort();
        for entry in entries {
            let name = entry.file_name().unwrap_or_default();
            let name = name.to_string_lossy().to_lowercase();
            let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
            let is_manifest = matches!(extension, "yaml" | "yml" | "json") && entry.is_file();
            if name.starts_with('.') {
                continue;
            }
            if is_manifest && holds_settings(stem) {
                self.has_kustomization |= stem == "kustomization";
                self.settings.push(entry);
            } else if is_manifest || entry.is_dir() {
                self.add(&entry)?;
            }
        }
        Ok(())
    }
}

/// Values under other names, such as `values-prod.yaml`, are skipped as objects with no kind.
fn holds_settings(stem: &str) -> bool {
    matches!(stem, "kustomization" | "values" | "chart")
}

//! Files that appear whole or not at all, and never replace another.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// It is written under a name of its own that only its owner can read, and deleted if it is dropped
/// unfinished.
pub struct NewFile {
    unfinished: NamedTempFile,
    folder: PathBuf,
    path: PathBuf,
}

impl NewFile {
    pub fn begin(path: &Path) -> io::Result<Self> {
        let absolute = std::path::absolute(path)?;
        let name = absolute.file_name().ok_or(io::ErrorKind::InvalidFilename)?;
        let folder = absolute
            .parent()
            .ok_or(io::ErrorKind::InvalidFilename)?
            .canonicalize()?;
        let unfinished = tempfile::Builder::new()
            .prefix(".nodeledger-")
            .suffix(".partial")
            .tempfile_in(&folder)?;
        Ok(Self {
            unfinished,
            path: folder.join(name),
            folder,
        })
    }

    /// Where it will be, spelt the same way however it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&self) -> &File {
        self.unfinished.as_file()
    }

    /// Fails with [`io::ErrorKind::AlreadyExists`] if another file has taken the name meanwhile.
    pub fn finish(self) -> io::Result<()> {
        self.file().sync_all()?;
        self.unfinished.persist_noclobber(&self.path)?;
        File::open(&self.folder)?.sync_all()
    }
}

//! The folder of the embedded Postgres, and the user who owns it.

use std::fs::{self, DirBuilder, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::unistd::{Uid, User};
use tempfile::TempDir;
use tokio::process::Command;

/// A socket's whole path may have about 100 bytes.
const LONGEST_PATH: usize = 80;
const UNFINISHED: &str = "data.new";

pub struct Folder {
    path: PathBuf,
    handle: Option<File>,
    /// The user and group to run as. Postgres refuses to run as root.
    owner: Option<(u32, u32)>,
}

impl Folder {
    pub fn prepare(data_dir: &Path) -> Result<Self> {
        let path = data_dir.join("postgres");
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&path)?;
        // The socket trusts whoever reaches it.
        fs::set_permissions(&path, fs::Permissions::from_mode(0o700))?;
        let path = path.canonicalize()?;
        let owner = Uid::effective()
            .is_root()
            .then(|| give_away(&path))
            .transpose()?;
        let awkward = owner.is_some() || path.as_os_str().len() > LONGEST_PATH;
        let handle = (awkward && cfg!(target_os = "linux"))
            .then(|| File::open(&path))
            .transpose()?;
        if let Some(handle) = &handle {
            fcntl(handle, FcntlArg::F_SETFD(FdFlag::empty()))?;
        }
        Ok(Self {
            path,
            handle,
            owner,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder as the server can reach it. Through an inherited descriptor, its path is short, and
    /// the folders above it, such as root's home, can stay closed to the server's user.
    pub fn reachable_path(&self) -> PathBuf {
        match &self.handle {
            Some(handle) => format!("/proc/self/fd/{}", handle.as_raw_fd()).into(),
            None => self.path.clone(),
        }
    }

    /// A command that runs as the folder's owner, without nodeledger's secrets in its environment.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("LC_ALL", "C")
            .env("TZ", "UTC")
            .current_dir("/")
            .stdin(Stdio::null());
        command.envs(
            ["PATH", "LD_LIBRARY_PATH"]
                .into_iter()
                .filter_map(|key| Some((key, std::env::var_os(key)?))),
        );
        if let Some((user, group)) = self.owner {
            command.uid(user).gid(group);
        }
        command
    }

    /// A new folder for `initdb`. Its name is its own, because the `initdb` of a killed start may still be writing.
    pub fn begin_data(&self) -> Result<TempDir> {
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(UNFINISHED) {
                // Whatever stays only takes room.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let unfinished = TempDir::with_prefix_in(UNFINISHED, &self.path)?;
        if let Some((user, group)) = self.owner {
            chown(&unfinished, Some(user), Some(group))?;
        }
        Ok(unfinished)
    }

    pub fn log(&self) -> PathBuf {
        self.path.with_file_name("postgres.log")
    }

    pub fn log_tail(&self) -> String {
        let log = fs::read_to_string(self.log()).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        format!(
            "{} (from {})",
            lines[lines.len().saturating_sub(3)..].join("; "),
            self.log().display()
        )
    }
}

/// Gives a folder of root's to `nobody`. One that has another owner keeps it.
fn give_away(path: &Path) -> Result<(u32, u32)> {
    if fs::metadata(path)?.uid() == 0 {
        let nobody = User::from_name("nobody")?
            .context("as root, nodeledger needs the user `nobody` to run Postgres")?;
        chown(path, Some(nobody.uid.as_raw()), Some(nobody.gid.as_raw()))?;
    }
    let metadata = fs::metadata(path)?;
    Ok((metadata.uid(), metadata.gid()))
}

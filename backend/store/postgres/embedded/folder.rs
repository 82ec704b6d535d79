//! The folder of the embedded Postgres, and the user who owns it.

use std::fs::{self, DirBuilder, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::statvfs::statvfs;
use nix::unistd::{Uid, User};
use tempfile::TempDir;
use tokio::process::Command;

/// The longest path of a folder in which a socket fits, whose whole path may have about 100 bytes.
const LONGEST_PATH: usize = 80;
/// How the name of a folder starts while `initdb` writes to it.
const UNFINISHED: &str = "data.new";
const ONLY_FOR_OWNER: u32 = 0o700;
/// The only environment variables that Postgres's programs inherit.
const INHERITED_VARIABLES: [&str; 2] = ["PATH", "LD_LIBRARY_PATH"];
/// Postgres logs several lines about shutting down after the one that has the cause.
const LOG_TAIL_LINES: usize = 6;
/// Postgres adds to its write-ahead log in files of this size, and stops if it has no room for one.
const WAL_SEGMENT_BYTES: u128 = 16 * 1024 * 1024;

/// The folder that holds the server's data and its socket.
pub struct Folder {
    path: PathBuf,
    /// The open folder, if the server cannot reach it by its path.
    handle: Option<File>,
    /// Whom to run the server as, if this process is root. Postgres refuses to run as root.
    owner: Option<Owner>,
}

#[derive(Clone, Copy)]
struct Owner {
    user: u32,
    group: u32,
}

impl Folder {
    /// Makes the folder if it is missing, and closes it to other users.
    pub fn prepare(data_dir: &Path) -> Result<Self> {
        let path = data_dir.join("postgres");
        DirBuilder::new()
            .recursive(true)
            .mode(ONLY_FOR_OWNER)
            .create(&path)?;
        // The socket trusts whoever reaches it, so a folder that was there already is closed too.
        fs::set_permissions(&path, fs::Permissions::from_mode(ONLY_FOR_OWNER))?;
        let path = path.canonicalize()?;

        let owner = if Uid::effective().is_root() {
            Some(give_away(&path)?)
        } else {
            None
        };

        let may_be_unreachable = owner.is_some() || path.as_os_str().len() > LONGEST_PATH;
        let handle = if may_be_unreachable && cfg!(target_os = "linux") {
            Some(open_for_children(&path)?)
        } else {
            None
        };

        Ok(Self {
            path,
            handle,
            owner,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The major version of Postgres that wrote the data, or `None` if there is no data yet.
    pub fn data_version(&self) -> Option<u32> {
        let text = fs::read_to_string(self.path.join("data/PG_VERSION")).ok()?;
        text.trim().parse().ok()
    }

    /// The folder as the server can reach it. Through an inherited descriptor its path is short,
    /// and the folders above it, such as root's home, can stay closed to the server's user.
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
        for name in INHERITED_VARIABLES {
            if let Some(value) = std::env::var_os(name) {
                command.env(name, value);
            }
        }
        if let Some(owner) = self.owner {
            command.uid(owner.user).gid(owner.group);
        }
        command
    }

    /// Makes a new folder for `initdb`. Each start uses another name, because the `initdb` of a
    /// start that was killed may still be writing.
    pub fn begin_data(&self) -> Result<TempDir> {
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(UNFINISHED) {
                // A folder that cannot be removed does no harm.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let unfinished = TempDir::with_prefix_in(UNFINISHED, &self.path)?;
        if let Some(owner) = self.owner {
            chown(&unfinished, Some(owner.user), Some(owner.group))?;
        }
        Ok(unfinished)
    }

    pub fn log(&self) -> PathBuf {
        self.path.with_file_name("postgres.log")
    }

    /// Why the server has stopped or did not start, for an error message.
    pub fn cause_of_failure(&self) -> String {
        let tail = self.log_tail();
        if self.is_disk_full() {
            return format!(
                "its disk is full. Free some space on the disk of {}, or enlarge it, and start \
                 nodeledger again. Postgres logged: {tail}",
                self.path.display()
            );
        }
        tail
    }

    /// This does not go by the log, which is on the same disk and may have had no room to say so.
    fn is_disk_full(&self) -> bool {
        let Ok(disk) = statvfs(&self.path) else {
            return false;
        };
        let free_bytes = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
        free_bytes < WAL_SEGMENT_BYTES
    }

    fn log_tail(&self) -> String {
        let log = fs::read_to_string(self.log()).unwrap_or_default();
        let lines: Vec<&str> = log.lines().collect();
        let start_of_tail = lines.len().saturating_sub(LOG_TAIL_LINES);
        let tail = lines[start_of_tail..].join("; ");
        format!("{tail} (from {})", self.log().display())
    }
}

/// Opens a folder so that child processes inherit its descriptor.
fn open_for_children(path: &Path) -> Result<File> {
    let handle = File::open(path)?;
    // Rust sets the flag that closes a descriptor in children, and this clears it.
    fcntl(&handle, FcntlArg::F_SETFD(FdFlag::empty()))?;
    Ok(handle)
}

/// Gives a folder of root's to `nobody`. A folder of any other user keeps its owner.
fn give_away(path: &Path) -> Result<Owner> {
    if fs::metadata(path)?.uid() == 0 {
        let nobody = User::from_name("nobody")?
            .context("as root, nodeledger needs the user `nobody` to run Postgres")?;
        chown(path, Some(nobody.uid.as_raw()), Some(nobody.gid.as_raw()))?;
    }
    let metadata = fs::metadata(path)?;
    Ok(Owner {
        user: metadata.uid(),
        group: metadata.gid(),
    })
}

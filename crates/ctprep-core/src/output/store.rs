//! Where an output folder lies.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, InFile, Result};
use crate::file::{PARTIAL, settle};

/// The subfolder for whatever is no part of the output.
pub(super) const WORK: &str = ".work";
const LOCK: &str = ".work/lock";

/// The files of one folder, by names with `/` between their parts.
pub trait Store: Send + Sync {
    /// The file's bytes, if it is there.
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>>;
    /// Whether anything has this name.
    fn exists(&self, name: &str) -> Result<bool>;
    /// Replaces the file at once, in a way that outlasts a power cut.
    fn write(&self, name: &str, bytes: &[u8]) -> Result<()>;
    /// Deletes the file if it is there. It never deletes a folder that holds anything.
    fn remove(&self, name: &str) -> Result<()>;
}

/// A folder on this machine, which no other process can claim while this exists.
pub struct Disk {
    root: PathBuf,
    created: bool,
    _lock: File,
}

impl Disk {
    /// Creates and locks the folder.
    pub fn lock(root: &Path) -> Result<Self> {
        let (created, path) = (!root.exists(), root.join(LOCK));
        fs::create_dir_all(root.join(WORK)).writing(root)?;
        let lock = File::create(&path).writing(root)?;
        // A file system without locks is no reason to refuse the job.
        let is_held = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
        // A holder deletes the file as it leaves, and a lock on a deleted file keeps nobody out.
        let inode = lock.metadata().writing(root)?.ino();
        if is_held || !fs::metadata(&path).is_ok_and(|named| named.ino() == inode) {
            return Err(Error::output(root, "another ctprep is writing here; wait for it"));
        }
        Ok(Self { root: root.to_owned(), created, _lock: lock })
    }

    /// Where a file is written first. It lies beside it, since a subfolder may be on another disk.
    fn partial(&self, name: &str) -> PathBuf {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        self.root.join(folder).join(format!(".{file}.ctprep{PARTIAL}"))
    }
}

impl Store for Disk {
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.root.join(name);
        match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            result => result.map(Some).reading(path),
        }
    }

    fn exists(&self, name: &str) -> Result<bool> {
        Ok(self.root.join(name).symlink_metadata().is_ok())
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let (partial, path) = (self.partial(name), self.root.join(name));
        let folder = path.parent().unwrap_or(&self.root);
        let written = fs::create_dir_all(folder).and_then(|()| fs::write(&partial, bytes));
        let settled = written.writing(&path).and_then(|()| settle(&partial, &path));
        settled.inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    fn remove(&self, name: &str) -> Result<()> {
        let path = self.root.join(name);
        let _ = fs::remove_file(self.partial(name));
        if path.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            fs::remove_file(&path).writing(&path)?;
        }
        // `remove_dir` spares what is not empty.
        let folders = Path::new(name).ancestors().skip(1).filter(|f| !f.as_os_str().is_empty());
        folders.for_each(|folder| drop(fs::remove_dir(self.root.join(folder))));
        Ok(())
    }
}

impl Drop for Disk {
    /// Leaves no trace unless there is output, or work to take over.
    fn drop(&mut self) {
        let _ = self.remove(LOCK);
        if self.created {
            let _ = fs::remove_dir(&self.root);
        }
    }
}

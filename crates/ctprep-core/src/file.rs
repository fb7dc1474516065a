//! A file that takes its name only once it is whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::TempPath;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_128};

use crate::error::{InFile, Result};

/// What the name of an unfinished file ends in.
pub(crate) const PARTIAL: &str = ".partial";

/// One file of an output folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEntry {
    /// Relative to the folder, with `/` between its parts.
    pub path: String,
    /// The file's size.
    pub bytes: u64,
    /// The posts, instances or lines that it holds.
    #[serde(default)]
    pub rows: u64,
    /// The algorithm's name, a colon and the digest.
    pub checksum: String,
}

/// Writes under a name of its own, so that two tries at a task cannot mix, and checksums what
/// passes through. It deletes the file if it is dropped.
pub(crate) struct PendingFile {
    out: BufWriter<File>,
    hash: Xxh3Default,
    bytes: u64,
    name: String,
    temporary: TempPath,
    path: PathBuf,
}

impl PendingFile {
    /// Starts the file `name`, which may include a subfolder, in `folder`.
    pub fn create(folder: &Path, name: &str) -> Result<Self> {
        Ok(Self { name: name.into(), ..Self::at(&folder.join(name))? })
    }

    /// Starts a file that no manifest will list.
    pub fn at(path: &Path) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder).writing(path)?;
        // Opened by us, or it would be readable by its owner alone.
        let file =
            tempfile::Builder::new().suffix(PARTIAL).make_in(folder, |p| File::create_new(p));
        let (file, temporary) = file.writing(path)?.into_parts();
        let (out, hash) = (BufWriter::with_capacity(1 << 16, file), Xxh3Default::new());
        Ok(Self { out, hash, bytes: 0, name: String::new(), temporary, path: path.to_owned() })
    }

    /// Writes a whole file at once.
    pub fn put(folder: &Path, name: &str, bytes: &[u8], rows: u64) -> Result<FileEntry> {
        let mut file = Self::create(folder, name)?;
        file.append(bytes)?;
        file.commit(rows)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn len(&self) -> u64 {
        self.bytes
    }

    /// The hash of what was written so far.
    pub fn digest(&self) -> u128 {
        self.hash.digest128()
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).writing(&self.path)
    }

    pub fn commit(mut self, rows: u64) -> Result<FileEntry> {
        self.out.flush().writing(&self.path)?;
        let checksum = spell(self.digest());
        drop(self.out);
        self.temporary.persist(&self.path).map_err(|failure| failure.error).writing(&self.path)?;
        Ok(FileEntry { path: self.name, bytes: self.bytes, rows, checksum })
    }
}

impl Write for PendingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.hash.update(&bytes[..written]);
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Renames a finished file so that a power cut leaves either it or what was there before.
pub fn settle(from: &Path, to: &Path) -> Result<()> {
    let folder = to.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    File::open(from).and_then(|file| file.sync_all()).writing(to)?;
    fs::create_dir_all(folder).and_then(|()| fs::rename(from, to)).writing(to)?;
    // Some network file systems cannot sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// A hash as a manifest spells it.
pub(crate) fn spell(hash: u128) -> String {
    format!("xxh3-128:{hash:032x}")
}

/// The checksum of a whole file, as a manifest spells it.
pub fn checksum(bytes: &[u8]) -> String {
    spell(xxh3_128(bytes))
}

/// A short name for everything that a piece of work depends on.
pub(crate) fn fingerprint(dependencies: &impl Serialize) -> String {
    let json = serde_json::to_vec(dependencies).expect("plain data");
    format!("{:016x}", xxh3_64(&json))
}

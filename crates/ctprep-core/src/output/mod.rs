//! Everything that reaches the disk: output folders, their manifests, and the files that tasks
//! pass to each other.
//!
//! A [`Claim`] has the rules of every output folder, the trainer's too. A `Folder` adds what the
//! core's commands need to stage their files and publish them at once.

mod claim;
mod folder;
mod manifest;
mod sections;
mod store;
mod table;
mod workspace;

pub use crate::file::{FileEntry, checksum, settle};
pub(crate) use crate::file::{PendingFile, fingerprint};
pub use claim::Claim;
pub(crate) use folder::{Folder, relative};
pub use manifest::{Kind, Manifest, check_header};
pub(crate) use manifest::{NAME as MANIFEST, stays_inside};
pub(crate) use sections::{
    Sections, SectionsFile, SectionsWriter, decode, decode_all, encode, values,
};
pub use store::{Disk, Store};
pub(crate) use table::TableWriter;
pub(crate) use workspace::{Workspace, files, remove};

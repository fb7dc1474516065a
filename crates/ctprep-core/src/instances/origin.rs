//! Which corpus a folder of instances came from, and whether that has changed since.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::corpus::{Corpus, post_files};
use crate::output::{FileEntry, Kind, Manifest, fingerprint, relative};

/// The corpus that the instances came from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CorpusNote {
    /// Its folder, as it was named.
    pub path: String,
    /// The way to it from the instances, which holds when both are moved together.
    #[serde(default)]
    pub relative: Option<String>,
    /// A hash of its files' checksums.
    pub fingerprint: String,
}

impl CorpusNote {
    pub(super) fn new(corpus: &Path, posts: &[FileEntry], instances: &Path) -> Self {
        let relative = relative(instances, corpus).map(|way| way.display().to_string());
        Self { path: corpus.display().to_string(), relative, fingerprint: fingerprint(&posts) }
    }

    /// Whether the corpus of the folder `instances` now holds other posts, if it can be found.
    pub fn is_outdated(&self, instances: &Path) -> Option<bool> {
        let named = Path::new(&self.path);
        // Without `relative`, the two commands most likely ran in the folder above the instances.
        let near = self.relative.as_ref().map_or_else(|| Path::new("..").join(named), Into::into);
        let load = |place: PathBuf| Manifest::<Corpus>::load(&place, Kind::Corpus).ok();
        let found = [instances.join(near), named.to_owned()].into_iter().filter_map(load);
        let differ = found.map(|corpus| fingerprint(&post_files(corpus.files)) != self.fingerprint);
        differ.reduce(|first, second| first && second)
    }
}

//! Finds posts that repeat an earlier, kept post.
//!
//! [`Words`] reduces a post to what is compared. `Banding` gives it one key per band, and posts
//! that share a key are candidates. `Resolver` takes posts in time order and decides by exact
//! similarity. That alone would do; `link` and `Groups` only find which posts can affect each
//! other, so that each resolver sees a small share of them and most posts are seen by none.

mod column;
mod groups;
mod in_memory;
mod index;
mod minhash;
mod resolver;
mod signatures;
mod words;

pub use column::find_duplicates;
pub(crate) use groups::{Groups, LINK_BYTES, keyed, link};
pub(crate) use index::Capacity;
pub(crate) use minhash::{Banding, Sketch};
pub(crate) use resolver::{Match, Resolver};
pub(crate) use signatures::Signatures;
pub use words::Words;
pub(crate) use words::{Digest, shingles};

/// The most posts of one band's bucket that a post is compared with. Bot templates fill buckets
/// with millions.
const BUCKET_LIMIT: usize = 128;

#[cfg(test)]
mod tests;

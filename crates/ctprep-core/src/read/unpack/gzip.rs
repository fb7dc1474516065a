//! How a gzip stream starts and ends (RFC 1952).

/// The format's two bytes, and that of deflate.
pub(super) const MAGIC: &[u8] = b"\x1f\x8b\x08";

/// An empty stream ends in a block of no data, and then a checksum and a length that are both zero.
pub(super) const LAST_ZEROS: u64 = 10;

/// Whether the flags, the level and the operating system after [`MAGIC`] are any that exist.
pub(super) fn has_known_fields(header: &[u8]) -> bool {
    matches!(header, [_, _, _, 0..32, _, _, _, _, 0 | 2 | 4, 0..20 | 255, ..])
}

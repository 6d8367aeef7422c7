//! The types that `unix.rs` and `windows.rs` both return.

/// Who can use a file or directory.
pub struct Access {
    pub is_ours: bool,
    /// Root and the administrators do not count as others, since nothing keeps them out.
    pub is_open_to_others: bool,
}

/// Whether any program has a file open for writing.
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "macOS has only `Unsupported`")]
pub enum Lease {
    /// None has. On Linux, the next one waits until the lease is released.
    Held,
    WriterActive,
    /// The platform or the file system cannot tell.
    Unsupported,
}

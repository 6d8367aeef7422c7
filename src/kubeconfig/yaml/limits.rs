//! How large a document may be, and the error for one that cannot be read or edited.

pub const SIZE_LIMIT: usize = 64 << 20;
pub const NESTING_LIMIT: usize = 128;
/// Twice the values of a real kubeconfig of the largest size; bounds the memory of any other.
pub const VALUE_LIMIT: usize = 4_000_000;

/// Why a text cannot be read or edited. Never quotes the text.
#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub line: usize,
    pub cause: String,
}

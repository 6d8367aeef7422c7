//! The cures that `explain` prints, applied as printed.

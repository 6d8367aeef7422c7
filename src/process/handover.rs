//! Letting another program take our place. See `run/` for its use.

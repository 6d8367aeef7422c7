//! A claim that several processes race for. See `run/` for its use.

//! The cures that `explain` and `doctor` print, applied as printed, with the real programs.

mod credentials;
mod kept;
mod destroyed;
mod healthy;
mod hosts;
mod inputs;
mod lab;

//! Drives the real binary against stand-ins on loopback. Needs only Rust and a POSIX shell.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

mod add;
mod aws_files;
mod cache;
mod cluster_dependencies;
mod contexts;
mod credentials;
mod discovery;
mod doctor;
mod drop_in;
mod editing;
mod everyday;
mod exec;
mod explain;
mod failures;
mod fallback;
mod generated;
mod guard;
mod identity;
mod import;
mod imports;
mod kuberc;
mod large_inputs;
mod locking;
mod lossless;
mod manual;
mod members;
mod namespaces;
mod picker;
mod protection;
mod released;
mod restore;
mod run;
mod secrets;
mod shapes;
mod shell;
mod signals;
mod switching;
mod sync;
mod token;
mod transcript;
mod unusual_signals;

//! Kubeconfig files: reading them as kubectl does, and editing them without loss.
//!
//! # Editing a kubeconfig
//!
//! Every command that edits takes the same path:
//!
//! 1. The command's file in `cli/config/` hands `Editor::apply` a function that makes an `Edit`
//!    (`edit/request.rs`), which is plain data. The editor keeps each context's protection through the
//!    edit (`eks/protection/edits.rs`).
//! 2. `store/transaction.rs` locks and reads the files, and calls that function. It calls it again if
//!    another writer gets in between.
//! 3. `edit/planner.rs` turns the edit into changes, without touching the disk.
//! 4. `edit/check/` resolves every context before and after, and refuses any other change than was
//!    asked for. It shares no logic with the planner, so a mistake in the planner becomes a refusal.
//! 5. `document.rs` splices the changes into the text with `yaml/`, and parses the result again to
//!    verify it. A dry run stops here.
//! 6. `store/replace.rs` writes the file. It takes `&Locks`, so it cannot be called without them.

pub mod diff;
pub mod document;
pub mod edit;
#[cfg(test)]
mod excerpt_tests;
pub mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod import;
pub mod kuberc;
pub mod locate;
pub mod model;
pub mod patterns;
pub mod problems;
mod reinstate;
pub mod store;
pub mod yaml;

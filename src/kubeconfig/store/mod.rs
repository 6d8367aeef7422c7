//! Writing a kubeconfig to disk: the two locks, the replacement of the file, and its history.
//!
//! 1. A writer does its network calls and prompts first, and then waits on the queue lock. Its time-out
//!    runs from the last write by anyone, so a long queue does not time out.
//! 2. It takes kubectl's lock on every file that it changes, before it writes the first. Another
//!    program's lock is never removed, whatever its age.
//! 3. It waits until no program has the file open for writing, and reads it.
//! 4. It syncs a temporary file and renames that over the target. If the target has changed meanwhile,
//!    it starts again from the reading.
//!
//! A signal before the rename ends the command, and after it the command runs to its end. So the exit
//! status says whether the edit was made.

mod commit;
pub mod history;
mod in_place;
pub mod locks;
mod members;
pub mod previous;
mod queue_lock;
pub mod reading;
mod replace;
mod snapshot;
pub mod transaction;
mod turn;
pub mod versions;

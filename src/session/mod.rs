//! A session is a child process of `shell`, `exec` or `run`, with a private kubeconfig.
//!
//! | Job | Module |
//! |---|---|
//! | Write the kubeconfig | `copies` copies the user's entries for `shell` and `exec`. `generate` builds one that is safe for Terraform's providers, for `run` and `path`. |
//! | Keep secrets out of it | `credentials` |
//! | Point the child at it | `variables`. For inner shells, `hooks`. |
//! | Clean up, even after a kill | `directory` leaves a kubeconfig that stops clients. `scratch` leaves nothing, because it holds plans. |

mod copies;
pub mod credentials;
mod directory;
pub mod exec;
pub mod generate;
pub mod hooks;
pub mod path_files;
pub mod scratch;
pub mod search_path;
pub mod shell;
mod state;
pub mod unguarded;
pub mod variables;

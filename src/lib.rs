//! A guard in front of Terraform, an exec plugin for EKS, and a kubeconfig writer that fails hard rather
//! than return an empty config.
//!
//! The command line is the interface; the library exposes nothing else.
//!
//! # Choices
//!
//! - **granit-parser, not serde_yaml.** serde_yaml is deprecated, drops comments, and leaves `no` and
//!   `on` unquoted, which kubectl rejects. Its continuation, yaml_serde, is the tests' second reader.
//!   The version is pinned, as splices depend on its spans.
//! - **`std::fs::File::lock`, not fs2.** The same system call, and fs2's last release was in 2018.
//! - **Our own choice of credential source and INI reader.** The SDK's chain can silently pick another
//!   identity than the AWS CLI, and its parser rejects files that the CLI accepts. Signing and API
//!   calls are the SDK's.
//! - **Our own renewal of logins.** The SDK's reads the process's environment, and truncates the
//!   login's file with no lock.
//! - **Our own start of the browser.** The webbrowser crate gives a text browser our stdout, which
//!   belongs to the exec protocol, and ignores `BROWSER` on macOS and Windows. The open crate would
//!   replace only our list of openers.
//! - **Our own `credential_process`.** The SDK's runs a shell, and has no deadline.
//! - **One small client on hyper.** It serves both the SDK and `doctor`, which must tell DNS from TCP
//!   from TLS. It starts no runtime and loads no certificate until a request needs them.
//! - **Our own connection pool.** With hyper-util's, `token` ran 0.6% more instructions, `config sync`
//!   opened a third more connections, and our code was no shorter.
//! - **rustls with ring.** aws-lc's first handshake is much slower. The cost is no post-quantum key
//!   exchange.
//! - **Our own HCL parser.** The guard must read exactly what Terraform reads, in bounded memory.
//!   hcl-edit misread or refused valid files. The end-to-end tests compare ours with Terraform.
//! - **Our own reader of a saved plan's outline.** It spares a healthy `plan` the call of `show -json`.
//!   Terraform's output would not do: it hides most drift, and on a terminal we do not read it. The
//!   format is not promised, so whatever is unexpected leads to `show`, as every apply does.
//! - **Our own reading of the system's proxy settings, through system-configuration and
//!   windows-registry.** hyper-util 0.1.23 ignores macOS's list of exceptions, and on Windows would
//!   speak TLS to a plain proxy that is listed as `https=`.
//! - **Our own install scripts, not dist.** dist's PowerShell script checks no checksum, and
//!   conda-forge, where the test programs come from, does not have dist.
//! - **Our own completion scripts, on clap_complete's engine.** Its bash script splits an ARN at each
//!   colon, and inserts names unquoted.

mod aws;
mod cli;
mod doctor;
mod eks;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod kubeconfig;
mod kubernetes;
mod report;
mod run;
mod session;
mod sys;
mod terraform;

/// Only for the test that generates the command reference.
#[doc(hidden)]
pub use cli::definition as command_line;
pub use cli::main;
/// Only for the end-to-end tests.
#[doc(hidden)]
pub use terraform::hcl::outline as hcl_outline;

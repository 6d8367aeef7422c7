//! A configuration's provider blocks and references, from a plan or from the HCL.

mod from_hcl;
mod from_plan;
mod model;
mod references;
mod term;

pub use model::{DependsOn, Outline, ProviderId, ProviderOutline};
pub use references::{Origin, is_named_like_host};
pub use term::{Place, Term};

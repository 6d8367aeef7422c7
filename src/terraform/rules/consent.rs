//! What the person asking accepts.

/// What the person asking has said that they accept.
#[derive(Default)]
pub struct Consent<'a> {
    pub replacements: &'a [String],
    /// Providers whose context is their own cluster, whatever the plan suggests.
    pub fallbacks: &'a [String],
    /// A plan that looks like a destroy was meant as one.
    pub requested_destroy: bool,
    /// The command line itself says `-destroy`.
    pub everything: bool,
}

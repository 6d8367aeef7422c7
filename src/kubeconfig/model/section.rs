//! The three lists of a kubeconfig.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section {
    Cluster,
    Context,
    User,
}

impl Section {
    pub const ALL: [Self; 3] = [Self::Cluster, Self::Context, Self::User];
    /// The sections whose entries a context refers to.
    pub const REFERENCED: [Self; 2] = [Self::Cluster, Self::User];

    /// The key of an entry's body, and the word for the entry in messages.
    pub fn singular(self) -> &'static str {
        match self {
            Self::Cluster => "cluster",
            Self::Context => "context",
            Self::User => "user",
        }
    }

    /// The key of the list.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Cluster => "clusters",
            Self::Context => "contexts",
            Self::User => "users",
        }
    }
}

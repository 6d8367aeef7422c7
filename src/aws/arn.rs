//! The parts of an ARN.

pub struct Arn<'a> {
    pub partition: &'a str,
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.strip_prefix("arn:")?.splitn(5, ':');
        let mut next = || parts.next();
        Some(Self {
            partition: next()?,
            service: next()?,
            region: next()?,
            account: next()?,
            resource: next()?,
        })
    }

    pub fn cluster_name(&self) -> Option<&'a str> {
        let whole = self.service == "eks" && !self.region.is_empty() && !self.account.is_empty();
        self.resource
            .strip_prefix("cluster/")
            .filter(|name| whole && !name.is_empty())
    }

    pub fn is_role(&self) -> bool {
        self.service == "iam" && self.resource.starts_with("role/")
    }

    /// The role behind a session. STS leaves out the role's path, so only IAM can give it.
    pub fn assumed_role(&self) -> Option<&'a str> {
        self.resource
            .strip_prefix("assumed-role/")?
            .split('/')
            .next()
    }
}

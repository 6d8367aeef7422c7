//! The files that `KUBECONFIG` lists, called its *members*, read together. As in kubectl, the first
//! file that defines a name wins. No other module implements that rule.

use super::{
    document::Document,
    model::{Config, Entry, Resolved, Section, paths},
    yaml::SIZE_LIMIT,
};
use crate::{
    report::{
        self, Code, Error, IoContext, Result,
        text::{name_list, nearest_names},
    },
    sys::{fs, process::paste::shell_word},
};
use foldhash::HashMap;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// Up to this many names are listed whole when one is not found.
const FEW_NAMES: usize = 8;
/// The current context in the file of a `kubemoor shell` that has ended. Clients show it in their error.
pub const ENDED_SHELL: &str = "this-kubemoor-shell-has-ended";
/// The current context in the files of a `kubemoor exec` that has ended.
pub const ENDED_EXEC: &str = "this-kubemoor-exec-has-ended";

#[derive(Clone)]
pub struct Member {
    /// The path as the user gave it.
    pub path: PathBuf,
    /// The absolute directory from which relative paths in the file are resolved.
    pub directory: PathBuf,
    pub exists: bool,
    pub config: Config,
}

impl Member {
    /// `config` is `None` for a file that does not exist.
    pub fn new(path: &Path, config: Option<Config>) -> Self {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Self {
            path: path.to_owned(),
            directory: absolute.parent().unwrap_or(&absolute).to_owned(),
            exists: config.is_some(),
            config: config.unwrap_or_default(),
        }
    }

    fn locate<'a>(&'a self, index: usize, (name, entry): (&'a str, &'a Entry)) -> Located<'a> {
        Located {
            name,
            index,
            member: self,
            entry,
        }
    }
}

/// An entry with its name, and the member that holds it.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    pub name: &'a str,
    /// The member's position in `KUBECONFIG`.
    pub index: usize,
    pub member: &'a Member,
    pub entry: &'a Entry,
}

impl Located<'_> {
    /// The body, with absolute paths.
    pub fn anchored(&self) -> Result<Value> {
        paths::into_anchored(self.entry.to_body(), &self.member.directory)
    }
}

#[derive(Clone, Default)]
pub struct Files {
    pub members: Vec<Member>,
}

/// Reads without a lock. `None` if there is no such file.
pub fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    report::trace(format!("reading {}", path.display()));
    fs::optional(fs::read(path, SIZE_LIMIT)).reading(path, Code::Kubeconfig)
}

impl Files {
    pub fn load(paths: &[PathBuf]) -> Result<Self> {
        Self::reload(paths, &Self::default())
    }

    /// Like [`Self::load`], but a file that has not changed since `earlier` was loaded is not parsed again.
    pub fn reload(paths: &[PathBuf], earlier: &Self) -> Result<Self> {
        Self::load_with(paths, |path, bytes| {
            let is_same = |config: &&Config| {
                config
                    .source()
                    .is_some_and(|tree| tree.text.as_bytes() == bytes)
            };
            if let Some(known) = earlier
                .members
                .iter()
                .map(|member| &member.config)
                .find(is_same)
            {
                return Ok(known.clone());
            }
            let document = Document::parse_whole(bytes).map_err(|error| error.in_file(path))?;
            Ok(document.config())
        })
    }

    /// `parse` is called for each of the files that exists.
    pub fn load_with(
        paths: &[PathBuf],
        parse: impl Fn(&Path, Vec<u8>) -> Result<Config>,
    ) -> Result<Self> {
        let mut members = Vec::new();
        for path in paths {
            let config = read_bytes(path)?.map(|bytes| parse(path, bytes));
            members.push(Member::new(path, config.transpose()?));
        }
        Ok(Self { members })
    }

    /// A copy in which the members before this position are empty.
    pub fn starting_at(&self, index: usize) -> Self {
        let mut files = self.clone();
        for member in files.members.iter_mut().take(index) {
            member.config = Config::default();
        }
        files
    }

    pub fn existing(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.exists)
    }

    pub fn missing(&self) -> impl Iterator<Item = &Path> {
        let missing = self.members.iter().filter(|member| !member.exists);
        missing.map(|member| member.path.as_path())
    }

    /// The entry that kubectl uses under this name.
    pub fn find(&self, section: Section, name: &str) -> Option<Located<'_>> {
        let mut members = self.members.iter().enumerate();
        members.find_map(|(index, member)| {
            Some(member.locate(index, member.config.get_named(section, name)?))
        })
    }

    /// The body of the entry that kubectl uses under this name.
    pub fn body(&self, section: Section, name: &str) -> Option<&Value> {
        Some(self.find(section, name)?.entry.body())
    }

    /// The position of the file that holds that entry.
    pub fn index_of(&self, section: Section, name: &str) -> Option<usize> {
        Some(self.find(section, name)?.index)
    }

    /// The cluster or user that kubectl uses for this context.
    pub fn referenced(&self, context: &Entry, section: Section) -> Option<Located<'_>> {
        self.find(section, context.reference(section)?)
    }

    /// The server of the cluster that kubectl uses for this context.
    pub fn server_of(&self, context: &Entry) -> Option<&str> {
        self.referenced(context, Section::Cluster)?
            .entry
            .text("server")
    }

    /// Every entry of every member, also those that an earlier member shadows.
    pub fn all_entries(&self, section: Section) -> impl Iterator<Item = (&str, Located<'_>)> {
        let members = self.members.iter().enumerate();
        members.flat_map(move |(index, member)| {
            let entries = member.config.entries(section);
            entries.map(move |named| (named.0, member.locate(index, named)))
        })
    }

    /// The entries that kubectl sees.
    pub fn entries(&self, section: Section) -> impl Iterator<Item = (&str, Located<'_>)> {
        self.all_entries(section).filter(move |(name, found)| {
            found.index == 0 || self.index_of(section, name) == Some(found.index)
        })
    }

    pub fn names(&self, section: Section) -> impl Iterator<Item = &str> {
        self.entries(section).map(|(name, _)| name)
    }

    /// The member whose `current-context` counts.
    pub fn current_holder(&self) -> Option<&Member> {
        self.members
            .iter()
            .find(|member| member.config.current().is_some())
    }

    pub fn current(&self) -> Option<&str> {
        self.current_holder()?.config.current()
    }

    pub fn require_current(&self) -> Result<&str> {
        self.require_entries()?;
        self.current().ok_or_else(|| {
            Code::Kubeconfig
                .error("no current context is set, so kubectl would connect to localhost")
                .hint(format!(
                    "choose one with `kubemoor config use`; available contexts: {}",
                    name_list(self.names(Section::Context))
                ))
        })
    }

    pub fn require_entries(&self) -> Result<()> {
        if let Some(error) = has_ended(self.current()) {
            return Err(error);
        }
        let paths = path_list(&self.members);
        let problem = if self.existing().next().is_none() {
            format!("the kubeconfig {paths} does not exist")
        } else if self.members.iter().all(|member| member.config.is_empty()) {
            format!("the kubeconfig {paths} is empty")
        } else {
            return Ok(());
        };
        Err(Code::Kubeconfig.error(problem).hint(
            "fill it with `kubemoor config add` or `kubemoor config import`, or see `kubemoor config restore --list`",
        ))
    }

    /// The context of exactly this name.
    pub fn require_context(&self, name: &str) -> Result<Located<'_>> {
        let found = self.find(Section::Context, name);
        found.ok_or_else(|| unknown_context(name, self.names(Section::Context).collect()))
    }

    /// Fails unless the context is complete.
    pub fn resolve(&self, name: &str) -> Result<Resolved> {
        if self.find(Section::Context, name).is_none() {
            self.require_entries()?;
        }
        let context = self.require_context(name)?;
        let referenced = |section: Section| {
            let kind = section.singular();
            let problem = match context.entry.reference(section) {
                Some(entry) => match self.find(section, entry) {
                    Some(found) => return found.anchored(),
                    None => {
                        format!("context `{name}` is dangling: its {kind} `{entry}` does not exist")
                    }
                },
                None if section == Section::User => return Ok(json!({})),
                None => format!("context `{name}` names no cluster"),
            };
            let known = name_list(self.names(section));
            Err(Code::Kubeconfig
                .error(problem)
                .hint(format!("available {}: {known}", section.plural())))
        };
        let resolved = Resolved {
            context: context.anchored()?,
            cluster: referenced(Section::Cluster)?,
            user: referenced(Section::User)?,
        };
        if resolved.cluster().server().is_none() {
            return Err(Code::Kubeconfig
                .error(format!(
                    "the cluster of context `{name}` has no server, so a client would connect to localhost"
                ))
                .hint(format!(
                    "fetch the cluster's entry again; available contexts: {}",
                    name_list(self.names(Section::Context))
                )));
        }
        Ok(resolved)
    }
}

/// The members' paths, for a message.
pub fn path_list(members: &[Member]) -> String {
    name_list(members.iter().map(|member| member.path.to_string_lossy()))
}

/// The error for the current context of a file that `shell` or `exec` has left behind.
pub fn has_ended(current: Option<&str>) -> Option<Error> {
    match current? {
        ENDED_SHELL => Some(shell_has_ended()),
        ENDED_EXEC => Some(
            Code::Kubeconfig
                .error("the `kubemoor exec` that this was started from has ended")
                .hint("make the command that `exec` runs wait for the processes that it starts"),
        ),
        _ => None,
    }
}

pub fn shell_has_ended() -> Error {
    Code::Kubeconfig
        .error("the `kubemoor shell` that this was started from has ended")
        .hint("start a new one in this terminal: kubemoor shell CONTEXT")
}

/// The cluster's name, if this context is named by an ARN, as the AWS CLI does by default.
pub(super) fn cluster_in_arn(context: &str) -> Option<&str> {
    Some(context.strip_prefix("arn:")?.split_once(":cluster/")?.1)
}

pub fn unknown_context(name: &str, known: Vec<&str>) -> Error {
    let mut error = Code::Kubeconfig.error(format!("there is no context `{name}`"));
    let is_near = |known: &&&str| known.trim().eq_ignore_ascii_case(name.trim());
    if let Some(near) = known.iter().find(is_near) {
        error = error.hint(format!("`{near}` differs from it only in spaces or case"));
    }
    error = match known.len() <= FEW_NAMES {
        true => error.hint(format!("available contexts: {}", name_list(&known))),
        false => error
            .hint(format!(
                "the nearest names: {}",
                name_list(nearest_names(name, &known))
            ))
            .hint(format!("`kubemoor config list` shows all {}", known.len())),
    };
    let mut arns = known.iter().filter(|arn| cluster_in_arn(arn) == Some(name));
    match (arns.next(), arns.next()) {
        (Some(arn), None) => error.hint(format!(
            "the context of the cluster `{name}` is named by its ARN; to give it the short name: kubemoor config rename {} {}",
            shell_word(arn),
            shell_word(name)
        )),
        _ => error,
    }
}

/// An index of the contexts that refer to each cluster and user, so that bulk edits stay linear.
pub struct References<'a>([HashMap<&'a str, Vec<Located<'a>>>; 3]);

impl<'a> References<'a> {
    /// Of the contexts in all members, shadowed ones too.
    pub fn of(files: &'a Files) -> Self {
        Self::of_chosen(files, |_| true)
    }

    pub fn of_chosen(files: &'a Files, is_chosen: impl Fn(&Located) -> bool) -> Self {
        let mut index = Self(Default::default());
        let contexts = files.all_entries(Section::Context);
        for (_, context) in contexts.filter(|(_, context)| is_chosen(context)) {
            for section in Section::REFERENCED {
                if let Some(name) = context.entry.reference(section) {
                    let referrers = index.0[section as usize].entry(name).or_default();
                    referrers.push(context);
                }
            }
        }
        index
    }

    pub fn to(&self, section: Section, name: &str) -> &[Located<'a>] {
        self.0[section as usize]
            .get(name)
            .map_or(&[], Vec::as_slice)
    }
}

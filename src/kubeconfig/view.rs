//! Which files are the kubeconfig, and what they say together. The first to define a name wins.

use super::{
    config::{Config, Section, is_set, text},
    document::Document,
    paths,
    yaml::SIZE_LIMIT,
};
use crate::{
    environment::Environment,
    error::{Code, Error, IoContext, Result},
    fs, report,
    text::name_list,
};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// The flag, else the members of `KUBECONFIG`, else `~/.kube/config`. Never empty.
pub fn locate(flag: Option<&Path>, environment: &Environment) -> Result<Vec<PathBuf>> {
    let listed = flag.map_or_else(
        || environment.paths("KUBECONFIG"),
        |path| vec![path.to_owned()],
    );
    if !listed.is_empty() {
        let mut seen = std::collections::HashSet::new();
        let files = listed.iter().map(|path| environment.expand_home(path));
        return Ok(files.filter(|path| seen.insert(identity(path))).collect());
    }
    let home = environment.home().ok_or_else(|| {
        Code::Usage
            .error("HOME is not set, so there is no default kubeconfig")
            .hint("name a file with --kubeconfig or KUBECONFIG")
    })?;
    Ok(vec![home.join(".kube").join("config")])
}

/// The same for all of a file's names.
#[derive(PartialEq, Eq, Hash)]
pub enum FileKey {
    Inode((u64, u64)),
    Path(PathBuf),
}

pub fn identity(path: &Path) -> FileKey {
    match path
        .metadata()
        .ok()
        .and_then(|metadata| fs::owner::shared_inode(&metadata))
    {
        Some(inode) => FileKey::Inode(inode),
        None => FileKey::Path(fs::links::resolve(path).unwrap_or_else(|_| path.to_owned())),
    }
}

/// The problem and its cure, if `KUBECONFIG` has a `~`. We expand it, as the AWS CLI does.
pub fn tilde_problem(
    flag: Option<&Path>,
    environment: &Environment,
) -> Option<(String, &'static str)> {
    let members = environment.paths("KUBECONFIG");
    let path = members
        .iter()
        .find(|path| flag.is_none() && environment.expand_home(path) != **path)?;
    Some((
        format!(
            "kubectl will not find {} of KUBECONFIG, as it does not expand `~`",
            path.display()
        ),
        "write $HOME in its place",
    ))
}

pub fn warn_of_tilde(flag: Option<&Path>, environment: &Environment) {
    if let Some((problem, cure)) = tilde_problem(flag, environment) {
        report::warn(format!("{problem}; {cure}"));
    }
}

/// `kubectl config`'s choice for a new entry: the first file that exists, else the last.
pub fn default_file(files: &[PathBuf]) -> PathBuf {
    files
        .iter()
        .find(|path| path.exists())
        .or(files.last())
        .cloned()
        .unwrap_or_default()
}

/// Reads without a lock. `None` if there is no such file.
pub fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    report::trace(format!("reading {}", path.display()));
    fs::optional(fs::read(path, SIZE_LIMIT)).reading(path, Code::Kubeconfig)
}

pub fn directory_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

pub struct Member {
    pub path: PathBuf,
    pub config: Config,
}

impl Member {
    pub fn parts(&self) -> (&Path, &Config) {
        (&self.path, &self.config)
    }
}

#[derive(Default)]
pub struct View {
    /// Only the files that exist.
    pub members: Vec<Member>,
    pub missing: Vec<PathBuf>,
    /// Those that [`Self::add_readable`] passed over.
    pub unreadable: Vec<PathBuf>,
}

/// A complete context, with absolute paths.
pub struct Resolved {
    pub context: Value,
    pub cluster: Value,
    pub user: Value,
}

impl Resolved {
    pub fn server(&self) -> &str {
        text(&self.cluster, "server").unwrap_or_default()
    }

    /// Fails over fields that are each valid, but that client-go does not take together.
    pub fn check_consistent(&self) -> Result<()> {
        let invalid = |problem: &str, hint: &str| Err(Code::Kubeconfig.error(problem).hint(hint));
        for (file, data) in &paths::FILE_FIELDS[..3] {
            if [&self.cluster, &self.user]
                .iter()
                .any(|body| is_set(body, file) && is_set(body, data))
            {
                return invalid(
                    &format!("both `{file}` and `{data}` are set, which clients reject"),
                    "remove one of them",
                );
            }
        }
        let has_authority = ["certificate-authority", "certificate-authority-data"]
            .iter()
            .any(|key| is_set(&self.cluster, key));
        let uses_tls = !self.server().starts_with("http://");
        if has_authority && uses_tls && is_set(&self.cluster, "insecure-skip-tls-verify") {
            return invalid(
                "the cluster has both a CA and insecure-skip-tls-verify, which clients reject",
                "remove one of them",
            );
        }
        if has_authority && !self.server().contains("://") {
            return invalid(
                "the cluster's `server` has no scheme, so clients speak plain HTTP to it",
                "put https:// before it",
            );
        }
        Ok(())
    }
}

pub fn unknown_context<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let known: Vec<_> = known.into_iter().collect();
    let error = Code::Kubeconfig.error(format!("there is no context `{name}`"));
    let error = match known
        .iter()
        .find(|known| known.trim().eq_ignore_ascii_case(name.trim()))
    {
        Some(near) => error.hint(format!("`{near}` differs from it only in spaces or case")),
        None => error,
    };
    error.hint(format!("contexts there: {}", name_list(known)))
}

impl View {
    pub fn load(files: &[PathBuf]) -> Result<Self> {
        Self::load_with(files, read_bytes)
    }

    pub fn load_with(
        files: &[PathBuf],
        read: impl Fn(&Path) -> Result<Option<Vec<u8>>>,
    ) -> Result<Self> {
        let mut view = Self::default();
        for path in files {
            match read(path)? {
                Some(bytes) => {
                    let config = Document::parse(&bytes)
                        .map_err(|fault| fault.in_file(path))?
                        .config();
                    view.members.push(Member {
                        path: path.clone(),
                        config,
                    });
                }
                None => view.missing.push(path.clone()),
            }
        }
        Ok(view)
    }

    /// Adds members that are only consulted. One that cannot be read is a warning.
    pub fn add_readable(
        &mut self,
        files: &[PathBuf],
        read: impl Fn(&Path) -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        for file in files.chunks(1) {
            match Self::load_with(file, &read) {
                Ok(view) => self.members.extend(view.members),
                Err(error) if error.code == Code::Kubeconfig => {
                    report::warn(format!(
                        "passing over a member of KUBECONFIG: {}",
                        error.message
                    ));
                    self.unreadable.extend_from_slice(file);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// The file being edited, as it is under its lock, then the other members.
    pub fn together<'a>(
        &'a self,
        file: &'a Path,
        config: &'a Config,
    ) -> impl Iterator<Item = (&'a Path, &'a Config)> + Clone {
        let members = self.members.iter().map(Member::parts);
        [(file, config)]
            .into_iter()
            .chain(members.filter(move |(path, _)| *path != file))
    }

    pub fn holder(&self, section: Section, name: &str) -> Option<&Member> {
        self.members
            .iter()
            .find(|member| member.config.get(section, name).is_some())
    }

    pub fn current(&self) -> Option<&str> {
        self.members
            .iter()
            .find_map(|member| member.config.current())
    }

    pub fn names(&self, section: Section) -> impl Iterator<Item = &str> {
        self.members
            .iter()
            .flat_map(move |member| member.config.names(section))
    }

    pub fn require_entries(&self) -> Result<()> {
        let paths =
            |paths: Vec<&PathBuf>| name_list(paths.iter().map(|path| path.to_string_lossy()));
        let problem = if self.members.is_empty() {
            format!(
                "the kubeconfig {} does not exist",
                paths(self.missing.iter().collect())
            )
        } else if self.members.iter().all(|member| member.config.is_empty()) {
            format!(
                "the kubeconfig {} is empty",
                paths(self.members.iter().map(|member| &member.path).collect())
            )
        } else {
            return Ok(());
        };
        Err(Code::Kubeconfig
            .error(problem)
            .hint("fill it with `kubemoor config add` or `kubemoor config import`, or see `kubemoor config restore --list`"))
    }

    fn body(&self, section: Section, name: &str) -> Option<Value> {
        let member = self.holder(section, name)?;
        let mut body = member
            .config
            .get(section, name)
            .filter(|body| body.is_object())
            .map_or(json!({}), Value::clone);
        paths::anchor(&mut body, directory_of(&member.path));
        Some(body)
    }

    pub fn resolve(&self, name: &str) -> Result<Resolved> {
        self.require_entries()?;
        let context = self
            .body(Section::Context, name)
            .ok_or_else(|| unknown_context(name, self.names(Section::Context)))?;
        let referenced = |section: Section| {
            let kind = section.singular();
            let problem = match text(&context, kind) {
                Some(entry) => match self.body(section, entry) {
                    Some(body) => return Ok(body),
                    None => {
                        format!("context `{name}` is dangling: its {kind} `{entry}` does not exist")
                    }
                },
                None if section == Section::User => return Ok(json!({})),
                None => format!("context `{name}` names no cluster"),
            };
            Err(Code::Kubeconfig.error(problem).hint(format!(
                "{} there: {}",
                section.plural(),
                name_list(self.names(section))
            )))
        };
        let (cluster, user) = (referenced(Section::Cluster)?, referenced(Section::User)?);
        if text(&cluster, "server").is_none_or(|server| server.trim().is_empty()) {
            return Err(Code::Kubeconfig
                .error(format!(
                    "the cluster of context `{name}` has no server, so a client would dial localhost"
                ))
                .hint(format!(
                    "fetch the cluster's entry again; contexts there: {}",
                    name_list(self.names(Section::Context))
                )));
        }
        Ok(Resolved {
            context,
            cluster,
            user,
        })
    }
}

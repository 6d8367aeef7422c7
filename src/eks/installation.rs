//! Finds a path to this binary that outlasts an upgrade.
//!
//! Package managers keep each version in a directory of its own, and remove that directory after an
//! upgrade. Each also keeps a link or a script whose path stays the same.

use crate::sys::{environment::Environment, fs::links};
use std::{
    env::consts::EXE_SUFFIX,
    path::{Path, PathBuf},
};

pub const NAME: &str = "kubemoor";
/// What krew calls its link.
pub const KUBECTL_PLUGIN_NAME: &str = "kubectl-kubemoor";

/// Where the running binary is installed.
#[derive(Clone)]
pub struct Installation {
    binary: PathBuf,
    /// A path without a version that leads to this very file.
    link: Option<PathBuf>,
    /// A version manager's program that starts whichever version is selected.
    launcher: Option<PathBuf>,
    /// Whether the bare name starts this installation.
    pub is_on_path: bool,
}

impl Installation {
    pub fn of(binary: PathBuf, environment: &Environment) -> Self {
        let real = links::real_path(&binary).unwrap_or_else(|_| binary.clone());
        let is_this_file = |path: &Path| links::real_path(path).is_ok_and(|path| path == real);
        let versioned = Versioned::parse(&real);
        let launcher = versioned.as_ref().and_then(Versioned::launcher);
        let found = environment.find_program(NAME);
        let found = found.and_then(|found| std::path::absolute(found).ok());
        let is_on_path = found.as_deref().is_some_and(|found| {
            is_this_file(found)
                || launcher
                    .as_deref()
                    .is_some_and(|it| is_same_path(it, found))
        });
        let managed = versioned.map_or_else(Vec::new, |it| it.links(environment));
        let link = (found.into_iter().chain([binary.clone()]))
            .filter(|path| Versioned::parse(path).is_none())
            .chain(managed)
            .find(|path| is_this_file(path));
        Self {
            binary,
            link,
            launcher,
            is_on_path,
        }
    }

    /// The absolute path to record. It has a version in it only if there is no other.
    pub fn lasting_path(&self) -> &Path {
        let lasting = self.link.as_deref().or(self.launcher.as_deref());
        lasting.unwrap_or(&self.binary)
    }

    /// Like [`Self::lasting_path`], but never a launcher, whose choice depends on the working directory.
    pub fn exact_path(&self) -> &Path {
        self.link.as_deref().unwrap_or(&self.binary)
    }

    /// If `recorded` is an absolute path to this installation, gives the one to record from now on.
    pub fn keep<'a>(&'a self, recorded: &'a Path) -> Option<&'a Path> {
        if !recorded.is_absolute() {
            return None;
        }
        if (self.launcher.as_deref()).is_some_and(|launcher| is_same_path(launcher, recorded)) {
            return Some(recorded);
        }
        let real = links::real_path(recorded).ok()?;
        (real == links::real_path(&self.binary).ok()?).then(|| match Versioned::parse(recorded) {
            Some(_) => self.lasting_path(),
            None => recorded,
        })
    }
}

/// Does not follow a link at the end, as all of mise's launchers are links to mise.
fn is_same_path(one: &Path, other: &Path) -> bool {
    let [one, other] = [one, other].map(|path| links::real_directory(path).ok());
    one.is_some() && one == other
}

/// A file in the directory of one version.
enum Versioned<'a> {
    /// `PREFIX/Cellar/FORMULA/VERSION/FILE`
    Homebrew { package: &'a Path, file: &'a Path },
    /// `DATA/installs/TOOL/VERSION/FILE`
    MiseOrAsdf { package: &'a Path, file: &'a Path },
    /// `ROOT/store/PLUGIN/VERSION/FILE`
    Krew { package: &'a Path },
    /// `/nix/store/HASH-NAME-VERSION/FILE`
    Nix,
}

impl<'a> Versioned<'a> {
    fn parse(path: &'a Path) -> Option<Self> {
        if path.ancestors().any(|it| it.ends_with("nix/store")) {
            return Some(Self::Nix);
        }
        path.ancestors().skip(1).find_map(|version| {
            let (package, file) = (version.parent()?, path.strip_prefix(version).ok()?);
            match package.parent()?.file_name()?.to_str()? {
                "Cellar" => Some(Self::Homebrew { package, file }),
                "installs" if !version.ends_with("latest") => {
                    Some(Self::MiseOrAsdf { package, file })
                }
                "store" => Some(Self::Krew { package }),
                _ => None,
            }
        })
    }

    /// Where the package manager may have a link. The caller checks where each leads.
    fn links(&self, environment: &Environment) -> Vec<PathBuf> {
        match *self {
            Self::Homebrew { package, file } => {
                let formula = package.file_name().unwrap_or_default();
                vec![root(package).join("opt").join(formula).join(file)]
            }
            // An archive that was unpacked whole has the version in `file` too.
            Self::MiseOrAsdf { file, .. }
                if file.to_string_lossy().contains(env!("CARGO_PKG_VERSION")) =>
            {
                Vec::new()
            }
            Self::MiseOrAsdf { package, file } => vec![package.join("latest").join(file)],
            Self::Krew { package } => {
                vec![program(&root(package).join("bin"), KUBECTL_PLUGIN_NAME)]
            }
            Self::Nix => (nix_profiles(environment).iter())
                .map(|profile| program(&profile.join("bin"), NAME))
                .collect(),
        }
    }

    fn launcher(&self) -> Option<PathBuf> {
        let Self::MiseOrAsdf { package, .. } = self else {
            return None;
        };
        Some(program(&root(package).join("shims"), NAME)).filter(|launcher| launcher.is_file())
    }
}

/// The package manager's own directory.
fn root(package: &Path) -> &Path {
    package.ancestors().nth(2).unwrap_or(package)
}

fn program(directory: &Path, name: &str) -> PathBuf {
    directory.join(format!("{name}{EXE_SUFFIX}"))
}

/// The profiles of the user, of Home Manager and of the system.
fn nix_profiles(environment: &Environment) -> Vec<PathBuf> {
    let state = environment.state_directory();
    let user = environment.raw("USER");
    let profiles = [
        environment.home().map(|home| home.join(".nix-profile")),
        state.map(|ours| ours.with_file_name("nix").join("profile")),
        user.map(|user| Path::new("/etc/profiles/per-user").join(user)),
        Some("/run/current-system/sw".into()),
        Some("/nix/var/nix/profiles/default".into()),
    ];
    profiles.into_iter().flatten().collect()
}

//! How `config add`, `config import` and `eks update-kubeconfig` put entries into the members of
//! `KUBECONFIG`, be there one or several.

use super::{Editor, warn_if_overruled};
use crate::{
    error::{Code, Error, Result},
    fs::owner,
    kubeconfig::{
        config::{Config, Section, holds_secret},
        pairing::{pairs, refuse_new},
        store::transaction::can_write,
        union::{Placed, Union},
        view::{Member, View},
    },
    report,
    text::{name_list, shell_word},
};
use std::path::{Path, PathBuf};

pub struct Merged<T> {
    pub result: T,
    pub changed: bool,
    /// The files that hold the entries, for a message.
    pub place: String,
}

impl Editor<'_> {
    /// What a merge is judged against, and the file that `choose` picks for new entries. A name that
    /// is new in our file would shadow a later member's, so those count even under `--kubeconfig`.
    pub fn survey(&mut self, choose: fn(&[PathBuf]) -> PathBuf) -> Result<(View, PathBuf)> {
        let mut view = self.view_if_several(&self.others(), Some(&choose(&self.files)))?;
        (self.ahead, view.members) = view
            .members
            .into_iter()
            .partition(|member| self.earlier.contains(&member.path));
        Ok((view, choose(&self.files)))
    }

    /// Applies `edit`, which adds and changes entries, to what kubectl sees. Then makes `current`,
    /// which must be one of them, the current context. `described` has the ARNs that EKS was asked about.
    pub fn merge<T>(
        &self,
        view: &View,
        default: &Path,
        current: Option<&str>,
        described: &[&str],
        mut edit: impl FnMut(&mut Config) -> Result<T>,
    ) -> Result<Merged<T>> {
        let alone = view.members.is_empty();
        let union = || Union::new(view, default, self.is_confined());
        let explain = |error: Error| match &self.later[..] {
            [] => error,
            later => error.hint(format!(
                "names in {} count too, as KUBECONFIG lists them after this file",
                name_list(later.iter().map(|file| file.to_string_lossy()))
            )),
        };
        let planned = if alone {
            Vec::new()
        } else {
            union().edit(&mut edit).map_err(explain)?.1
        };
        let is_planned = |file: &Path| planned.iter().any(|entry| entry.file == file);
        let home = planned
            .iter()
            .find(|entry| entry.section == Section::Context && Some(&*entry.name) == current);
        let switched = home
            .map(|entry| entry.file.as_path())
            .filter(|file| can_write(file))
            .unwrap_or(default);
        let current = current.filter(|name| self.is_confined() || view.current() != Some(name));
        let is_written = |file: &&Path| is_planned(file) || current.is_some() && *file == switched;
        let mut files: Vec<&Path> = self
            .files
            .iter()
            .map(PathBuf::as_path)
            .filter(is_written)
            .collect();
        if files.is_empty() {
            files.push(default);
        }
        let outcomes = self.edit_each(&files, |file, config| {
            let before = (!self.ahead.is_empty()).then(|| pairs(self.as_kubectl_reads(view, file, config)));
            let result = if alone {
                edit(config)?
            } else {
                let (result, placed) = union().with(file, config).edit(&mut edit)?;
                // Another program may have moved an entry's home since, to a file that we will not write.
                for Placed { section, name, body, .. } in
                    placed.into_iter().filter(|entry| entry.file == file || !files.contains(&&*entry.file))
                {
                    *config.entry(section, &name) = body;
                }
                result
            };
            if let Some(mut known) = before {
                known.extend(pairs(view.together(file, config)));
                refuse_new(&pairs(self.as_kubectl_reads(view, file, config)), &known, described).map_err(|error| {
                    error.hint("give it an --alias, and any --user-alias, that no member uses yet; or leave out --kubeconfig")
                })?;
            }
            let current = current.filter(|_| file == switched);
            if let Some(name) = current {
                config.set_current(name);
            }
            let has_secret = config
                .touched
                .iter()
                .any(|(section, name)| config.get(*section, name).is_some_and(holds_secret));
            Ok((result, config.touched.clone(), current, has_secret))
        })?;
        let changed = outcomes.iter().any(|outcome| outcome.changed);
        let named = files
            .iter()
            .zip(&outcomes)
            .filter(|(_, outcome)| outcome.changed == changed);
        let place = named
            .map(|(file, _)| file.to_string_lossy())
            .collect::<Vec<_>>()
            .join(" and ");
        let mut last = None;
        for (file, outcome) in files.iter().zip(outcomes) {
            let (result, entries, current, has_secret) = outcome.result;
            if has_secret && outcome.changed {
                warn_if_open(file);
            }
            self.warn_if_shadowed(view, file, entries, current);
            last = Some(result);
        }
        let result = last.ok_or_else(|| Code::Bug.error("no file was edited"))?;
        Ok(Merged {
            result,
            changed,
            place,
        })
    }

    /// Every member, where `--kubeconfig` named `file`.
    fn as_kubectl_reads<'a>(
        &'a self,
        view: &'a View,
        file: &'a Path,
        config: &'a Config,
    ) -> impl Iterator<Item = (&'a Path, &'a Config)> {
        self.ahead
            .iter()
            .map(Member::parts)
            .chain(view.together(file, config))
    }

    /// Also when `--kubeconfig` named the file, as kubectl will still go by `KUBECONFIG`.
    fn warn_if_shadowed(
        &self,
        view: &View,
        written: &Path,
        mut entries: Vec<(Section, String)>,
        current: Option<&str>,
    ) {
        let before: Vec<_> = self
            .files
            .iter()
            .take_while(|file| *file != written)
            .collect();
        let viewed = view
            .members
            .iter()
            .filter(|member| before.contains(&&member.path));
        entries.dedup();
        let earlier = self.ahead.iter().chain(viewed);
        for member in earlier.clone() {
            let file = member.path.display();
            for (section, name) in entries
                .iter()
                .filter(|(section, name)| member.config.get(*section, name).is_some())
            {
                report::warn(format!(
                    "{file} comes earlier in KUBECONFIG, and its {} `{name}` shadows this one",
                    section.singular()
                ));
            }
        }
        if let Some(wanted) = current {
            warn_if_overruled(earlier, wanted);
        }
    }
}

fn warn_if_open(file: &Path) {
    if owner::is_open_to_others(file) {
        report::warn(format!(
            "other users have access to {}, and so to these credentials; to end that: chmod 600 {}",
            file.display(),
            shell_word(&file.to_string_lossy())
        ));
    }
}

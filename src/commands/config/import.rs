//! `config import`: lets any tool write a kubeconfig of its own, and merges that under our lock.

use super::Editor;
use crate::{
    args::config::Import,
    environment::Environment,
    error::{Code, IoContext, Result},
    fs::{self, private},
    kubeconfig::{
        config::{Section, text},
        document::Document,
        merge::{Incoming, Merger},
        paths, problems,
        view::{self, Member, View},
        yaml::SIZE_LIMIT,
    },
    process::supervisor::Supervisor,
    report,
    text::name_list,
};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

struct Imported {
    contexts: Vec<Incoming>,
    current: Option<String>,
}

pub fn run(args: &Import, environment: &Environment) -> Result<()> {
    let mut editor = Editor::new(&args.writing, environment)?;
    let alias = args.alias.as_deref();
    let imported = match (&args.file, args.command.split_first()) {
        (_, Some((program, arguments))) => from_command(program, arguments, alias)?,
        (Some(path), _) if path != "-" => {
            let path = environment.expand_home(path);
            let bytes = fs::read(&path, SIZE_LIMIT).reading(&path, Code::Kubeconfig)?;
            // A pipe, as from `<(...)`, has no directory for relative paths to start at.
            parse(
                &bytes,
                if path.is_file() {
                    path
                } else {
                    "the pipe".into()
                },
                alias,
            )?
        }
        _ => {
            let name = PathBuf::from("stdin");
            parse(
                &fs::read_limited(std::io::stdin(), SIZE_LIMIT, 0)
                    .reading(&name, Code::Kubeconfig)?,
                name,
                alias,
            )?
        }
    };
    let (view, default) = editor.survey(view::default_file)?;
    let current = imported.current.as_deref().filter(|_| !args.keep_context);
    let merged = editor.merge(&view, &default, current, &[], |config| {
        let mut merger = Merger {
            config,
            view: &view,
            default: &default,
            overwrite: args.overwrite,
            notes: Vec::new(),
        };
        merger.merge_all(&imported.contexts)?;
        Ok(merger.notes)
    })?;
    merged.result.iter().for_each(report::note);
    let names = name_list(imported.contexts.iter().map(|new| &new.name));
    editor.announce(merged.changed, &format!("imported {names}"), merged.place);
    Ok(())
}

fn from_command(
    program: &OsString,
    arguments: &[OsString],
    alias: Option<&str>,
) -> Result<Imported> {
    let mut supervisor = Supervisor::new();
    let scratch = private::scratch_directory().writing(&std::env::temp_dir())?;
    let (file, stdout) = (
        scratch.path().join("config"),
        scratch.path().join(".stdout"),
    );
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env("KUBECONFIG", &file)
        .stdout(private::create(&stdout, b"").writing(&stdout)?);
    let (code, program) = (
        supervisor.run(&mut command)?,
        Path::new(program).file_name().unwrap_or_default().display(),
    );
    if let Some(code) = Some(code)
        .filter(|code| *code != 0)
        .or(supervisor.interrupted())
    {
        return Err(Code::Kubeconfig
            .error(format!("`{program}` failed with exit code {code}, so nothing was imported"))
            .hint(
                "its stdout is not shown, as it may hold secrets; if its cause is not above, run it by hand",
            ));
    }
    let mut imported = match view::read_bytes(&file)?.filter(|bytes| !bytes.is_empty()) {
        Some(written) => parse(&written, file, alias)
            .map_err(|error| error.about(format!("what `{program}` wrote to KUBECONFIG")))?,
        None => parse(
            &view::read_bytes(&stdout)?.unwrap_or_default(),
            format!("the output of {program}").into(),
            alias,
        )?,
    };
    let real = scratch
        .path()
        .canonicalize()
        .unwrap_or_else(|_| scratch.path().to_owned());
    let vanishes = |path: &Path| path.starts_with(scratch.path()) || path.starts_with(&real);
    for Incoming { bodies, name, .. } in &mut imported.contexts {
        paths::embed(&mut bodies.cluster, vanishes)?;
        paths::embed(&mut bodies.user, vanishes)?;
        if text(&bodies.user["exec"], "command").is_some_and(|command| vanishes(Path::new(command)))
        {
            return Err(Code::Kubeconfig
                .error(format!(
                    "the exec command of context `{name}` is in the scratch folder, which is about to go"
                ))
                .hint("run the command with KUBECONFIG in a folder that stays, and import that file"));
        }
    }
    Ok(imported)
}

/// Relative paths in it start at `path`'s directory.
fn parse(bytes: &[u8], path: PathBuf, alias: Option<&str>) -> Result<Imported> {
    let hint = "nothing was imported; check what produced it";
    let document = Document::parse_whole(bytes).map_err(|fault| fault.in_file(&path).hint(hint))?;
    if let Some(fault) = document.unread_part() {
        return Err(fault
            .in_file(&path)
            .hint("nothing was imported; import each kubeconfig on its own"));
    }
    if let Some(flaw) = problems::find(&document).first() {
        return Err(flaw.fault(&document).in_file(&path).hint(hint));
    }
    let config = document.config();
    let mut names: Vec<_> = config.names(Section::Context).map(str::to_owned).collect();
    let current = match &names[..] {
        [] => {
            return Err(Code::Kubeconfig
                .error(format!("{} is empty or has no context", path.display()))
                .hint(hint));
        }
        [only] => Some(only.clone()),
        _ => config
            .current()
            .map(str::to_owned)
            .filter(|current| names.contains(current)),
    };
    if alias.is_some() {
        let ambiguous = || {
            Code::Usage
                .error("--alias names one context, but the import has several and no current one")
                .hint("import it without --alias")
        };
        let chosen = current.clone().ok_or_else(ambiguous)?;
        if names.len() > 1 {
            report::warn(format!(
                "importing only the current context `{chosen}` of {}, as --alias names one",
                names.len()
            ));
        }
        names = vec![chosen];
    }
    for section in [Section::Cluster, Section::User] {
        let used: std::collections::HashSet<_> = config
            .entries(Section::Context)
            .filter_map(|(_, context)| text(context, section.singular()))
            .collect();
        for name in config.names(section).filter(|name| !used.contains(name)) {
            report::warn(format!(
                "leaving out {} `{name}`, which no context uses",
                section.singular()
            ));
        }
    }
    let source = View {
        members: vec![Member {
            path: path.clone(),
            config,
        }],
        ..View::default()
    };
    let incoming = names.iter().map(|name| {
        let bodies = source
            .resolve(name)
            .map_err(|error| error.about(path.display()))?;
        let named = |key| text(&bodies.context, key).map(|own| alias.unwrap_or(own).to_owned());
        Ok(Incoming {
            name: alias.unwrap_or(name).to_owned(),
            cluster_name: named("cluster").unwrap_or_default(),
            user_name: named("user"),
            bodies,
        })
    });
    Ok(Imported {
        contexts: incoming.collect::<Result<_>>()?,
        current: alias.map(str::to_owned).or(current),
    })
}

//! Random sequences of edits, in-process, judged by the model in `tests/model`.

#[path = "../../tests/model/mod.rs"]
mod model;

use super::{
    plugin::{Plugin, PluginCommand},
    register::{Conflicts, EntryOptions, Registrar, Registration},
};
use crate::{
    aws::{
        eks::EksCluster,
        target::{IdentityFlags, Target},
    },
    kubeconfig::{
        edit::{self, Edit, EditPlan, MemberAccess, Scope, Upsert},
        files::{Files, Member},
        import::{self, Import},
        model::{Config, Section},
    },
    report::Result,
    sys::environment::Environment,
};
use model::{Command, Generator, Operation};
use serde_json::Value;
use std::path::Path;

const EDITS_A_CASE: usize = 4;

fn scope(files: &[Value], named: Option<usize>) -> Scope {
    let member = |(position, file): (usize, &Value)| {
        let mut config = Config::default();
        for section in Section::ALL {
            model::entries(file, section.singular())
                .for_each(|(name, body)| config.put(section, name, body.clone()));
        }
        config.set_current(file["current-context"].as_str().unwrap_or_default());
        Member::new(Path::new(&format!("file-{position}")), Some(config))
    };
    let access = MemberAccess {
        readable: true,
        writable: true,
        private: true,
    };
    let members = files.iter().enumerate().map(member).collect();
    Scope::new(Files { members }, vec![access; files.len()], named, 0)
}

/// Reads back the only arguments that this test writes.
fn parse_arguments(arguments: &[String]) -> Result<Target> {
    let identity = IdentityFlags {
        role_arn: arguments.get(6).cloned(),
        ..IdentityFlags::default()
    };
    Target::new(&arguments[2], false, &identity)
}

fn registration(server: &str, has_role: bool, options: EntryOptions) -> Registration {
    let cluster = EksCluster {
        name: "prod".to_owned(),
        arn: model::ARN.to_owned(),
        endpoint: server.to_owned(),
        authority_pem: b"eks".to_vec(),
        token_id: None,
    };
    let identity = IdentityFlags {
        region: Some("us-east-1".to_owned()),
        role_arn: has_role.then(|| "arn:aws:iam::111122223333:role/audit".to_owned()),
        ..IdentityFlags::default()
    };
    let command = PluginCommand::new(
        Some("kubemoor"),
        &crate::sys::environment::Environment::empty(),
    )
    .unwrap();
    let plugin = Plugin::for_cluster(&cluster, &identity, command, &Environment::empty()).unwrap();
    Registration {
        cluster,
        plugin,
        options,
    }
}

fn plan(scope: &Scope, command: &Command) -> Result<EditPlan> {
    let edit = match &command.operation {
        Operation::Import { file, alias } => {
            let import = Import::parse(file.to_string().into_bytes(), Path::new("import"), *alias)?;
            let request = import::request(scope, &import.contexts, command.overwrite)?;
            Edit::Upsert(Upsert {
                current: import.current,
                ..request
            })
        }
        Operation::Add {
            server,
            alias,
            user_alias,
            has_role,
        } => {
            let options = EntryOptions {
                alias: alias.map(str::to_owned),
                user_alias: user_alias.map(str::to_owned),
                ..EntryOptions::default()
            };
            let (new, environment) = (
                registration(server, *has_role, options),
                Environment::empty(),
            );
            let registrar = Registrar::new(scope, &environment, parse_arguments);
            let request = Upsert {
                contexts: vec![registrar.wanted(&new)],
                ..Upsert::default()
            };
            let plan = edit::plan(scope, &Edit::Upsert(request))?;
            registrar.review(
                &new,
                &plan,
                if command.overwrite {
                    Conflicts::Warn
                } else {
                    Conflicts::Refuse
                },
            )?;
            return Ok(plan);
        }
        Operation::Remove(name) => Edit::Remove(vec![name.to_string()]),
        Operation::Rename(old, new) => Edit::Rename {
            old: old.to_string(),
            new: new.to_string(),
        },
        Operation::Use(name) => Edit::Use {
            context: name.to_string(),
            namespace: None,
        },
    };
    edit::plan(scope, &edit)
}

/// `KUBEMOOR_TEST_CASES` lengthens it.
#[test]
fn no_sequence_of_edits_breaks_a_promise_and_overwriting_imports_succeed() {
    let cases = std::env::var("KUBEMOOR_TEST_CASES").map_or(800, |count| count.parse().unwrap());
    let (mut overwriting, mut refusals) = (0, Vec::new());
    for seed in 0..cases {
        let mut generator = Generator::new(seed);
        let mut files = generator.files();
        for _ in 0..EDITS_A_CASE {
            let command = generator.command(files.len());
            let outcome = plan(&scope(&files, command.named), &command);
            if command.overwrite && matches!(command.operation, Operation::Import { .. }) {
                overwriting += 1;
                refusals.extend(
                    outcome
                        .as_ref()
                        .err()
                        .map(|error| format!("seed {seed}: {}", error.message)),
                );
            }
            let Ok(plan) = outcome else { continue };
            let mut after = files.clone();
            for (file, changes) in plan.changes() {
                changes.apply_to_value(&mut after[*file]);
            }
            if let Err(breach) =
                model::judge(&files, &command, &after, &plan.messages.notes.join("\n"))
            {
                let [before, after] = [files, after].map(|files| {
                    files
                        .iter()
                        .map(|file| format!("{file}\n"))
                        .collect::<String>()
                });
                panic!("seed {seed}: {breach}\n{command:?}\nbefore:\n{before}after:\n{after}");
            }
            files = after;
        }
    }
    println!(
        "{} of {overwriting} overwriting imports were refused: {:#?}",
        refusals.len(),
        &refusals[..refusals.len().min(8)]
    );
    assert!(refusals.len() * 10 < overwriting);
}

//! A sample of the model's cases, through the real binary, with kubectl saying what each context is.

#[path = "../model/mod.rs"]
mod model;

use crate::support::{aws::role, files::*, *};
use model::{Command, Generator, Operation, Seen};

fn line(command: &Command, sandbox: &Sandbox) -> String {
    let flag = |name: &str, value: &Option<&str>| {
        value
            .map(|value| format!("{name} {value}"))
            .unwrap_or_default()
    };
    let overwrite = if command.overwrite { "--overwrite" } else { "" };
    let words = match &command.operation {
        Operation::Import { file, alias } => {
            sandbox.write("import", yaml(file));
            format!("import import {} {overwrite}", flag("--alias", alias))
        }
        Operation::Add {
            server,
            alias,
            user_alias,
            has_role,
        } => {
            sandbox.aws.set("prod", "endpoint", json!(server));
            let (alias, user_alias) = (flag("--alias", alias), flag("--user-alias", user_alias));
            let role = flag("--role-arn", &has_role.then(|| role("audit")).as_deref());
            format!("add --cluster-name prod {alias} {user_alias} {role} {overwrite}")
        }
        Operation::Remove(name) => format!("remove {name}"),
        Operation::Rename(old, new) => format!("rename {old} {new}"),
        Operation::Use(name) => format!("use {name}"),
    };
    let named = command.named.map(|file| format!("file-{file}"));
    format!("config {words} {}", flag("--kubeconfig", &named.as_deref()))
}

/// kubectl merges the files, and writes out the defaults of an exec section.
fn assert_kubectl_agrees(sandbox: &Sandbox, files: &[Value]) {
    let essence = |(name, mut seen): (String, Seen)| {
        if let Some(exec) = seen.user.get_mut("exec") {
            *exec = json!([exec["command"], exec["args"]]);
        }
        (name, seen.context, seen.cluster, seen.user)
    };
    let merged = sandbox
        .command("kubectl config view --raw --output json")
        .ok()
        .json();
    let [theirs, ours] = [&[merged][..], files].map(|files| {
        model::resolve(files)
            .into_iter()
            .map(essence)
            .collect::<Vec<_>>()
    });
    assert_eq!(theirs, ours);
}

#[test]
fn kubectl_sees_what_the_model_says_and_no_edit_breaks_a_promise() {
    let mut landed = 0;
    for seed in 0..40 {
        let (mut sandbox, mut generator) = (Sandbox::new().with_tools(), Generator::new(seed));
        let mut files = generator.files();
        let paths: Vec<_> = (0..files.len())
            .map(|position| format!("file-{position}"))
            .collect();
        paths
            .iter()
            .zip(&files)
            .for_each(|(path, file)| drop(sandbox.write(path, yaml(file))));
        sandbox.set("KUBECONFIG", paths.join(":"));
        for _ in 0..4 {
            let command = generator.command(files.len());
            let outcome = sandbox.kubemoor(&line(&command, &sandbox)).run();
            let after: Vec<_> = paths
                .iter()
                .map(|path| parse(&sandbox.read(path)))
                .collect();
            if outcome.code != 0 {
                assert!(
                    [64, 72].contains(&outcome.code) && after == files,
                    "seed {seed}\n{outcome}"
                );
                continue;
            }
            assert_eq!(
                model::judge(&files, &command, &after, &outcome.stderr),
                Ok(()),
                "seed {seed}\n{outcome}"
            );
            assert_kubectl_agrees(&sandbox, &after);
            (files, landed) = (after, landed + 1);
        }
    }
    assert!(landed > 80, "only {landed} edits landed");
}

//! The README's three uses, pasted as they are written.

use crate::{clusters::*, project::*, support::*};

fn blocks(language: &str) -> Vec<&'static str> {
    let uses = include_str!("../../README.md")
        .split("\n## ")
        .find(|part| part.starts_with("Three uses"));
    let fenced = uses.unwrap().split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language))
        .collect()
}

#[test]
fn its_provider_block_applies_a_config_map() {
    let project = Project::new("terraform", "exec-block", Module::Real);
    PROD.register(&project.sandbox);
    let example = project.sandbox.read("project/main.tf");
    let provider =
        &example[example.find("provider \"").unwrap()..example.find("resource \"").unwrap()];
    project.change("main.tf", provider, &blocks("hcl").concat());
    project.init();
    project.tf("apply -auto-approve").ok();
    assert!(PROD.has(&project.config_map()));
}

#[test]
fn its_commands_do_what_it_says() {
    let mut project = Project::applied("terraform", Module::Quick, "");
    let [token, entry, run, path] = blocks("sh")[..] else {
        panic!("the README's blocks have changed")
    };
    let paste = |project: &Project, script: &str| project.command("sh -ec").arg(script).ok();

    assert_eq!(
        verifier::verify(paste(&project, token).stdout.trim(), "prod"),
        Ok(aws::user("alice"))
    );

    paste(&project, entry).says(&format!("takes us for `{}`", aws::user("alice")));
    assert_eq!(kubectl_user(&project.sandbox), aws::user("alice"));

    project.will_create(&NEW_PROD, false);
    project.tf("plan").run().exits(1).says(LOCALHOST);
    paste(&project, run).says("must be replaced");
    paste(&project, &format!("{path}terraform plan")).says("must be replaced");
}

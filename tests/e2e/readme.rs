//! The README's token and fleet, pasted as they are written.

use crate::{clusters::*, project::*, support::*};

fn blocks(language: &str) -> Vec<&'static str> {
    let readme = include_str!("../../README.md");
    let (_, uses) = readme.split_once("\n## A token").unwrap();
    let fenced = uses.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language))
        .collect()
}

#[test]
fn its_provider_block_applies_a_config_map() {
    let mut project = Project::new("terraform", "exec-block", Module::Real);
    // In this test nothing stands between Terraform and its providers.
    project.sandbox.variables.remove("PROVIDER_PROXY");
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
    let sandbox = machine();
    PROD.register(&sandbox);
    sandbox.write(
        ".aws/credentials",
        format!("[team-a]\n{}", aws::keys("bob")),
    );
    let [token, fleet] = blocks("sh")[..] else {
        panic!("the README's blocks have changed")
    };
    let paste = |script: &str| sandbox.command("sh -ec").arg(script).ok();
    assert_eq!(
        verifier::verify(paste(token).stdout.trim(), "prod"),
        Ok(aws::user("alice"))
    );
    paste(fleet);
    assert_eq!(kubectl_user(&sandbox), aws::user("bob"));
}

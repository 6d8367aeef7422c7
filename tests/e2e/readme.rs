//! The README's examples, pasted as they are written, and its picture.

use crate::{
    clusters::*,
    picture::{Pane, draw},
    project::*,
    support::{manual::*, *},
};

/// The README's code block that has `mark`.
fn block(mark: &str) -> String {
    let readme = read_page("README.md");
    let mut fenced = readme.split("```").skip(1).step_by(2);
    let block = fenced.find(|block| block.contains(mark)).unwrap();
    block.split_once('\n').unwrap().1.to_owned()
}

/// Holds the README's picture, and the same text in the guide to Terraform, to the output of a plan
/// that replaces a cluster: without kubemoor, and with it.
pub fn assert_the_readme_shows(bare: &str, cured: &str) {
    let error = paragraph(bare, "Error: ");
    let bare = format!("$ terraform plan\n...\n{error}");
    let [rescue, change, summary, warning] = [
        "kubemoor: provider",
        "must be replaced",
        "Plan: ",
        "warning: the guard",
    ]
    .map(|mark| paragraph(cured, mark));
    let change = change.lines().next().unwrap();
    // The digest in a cluster's mark differs from run to run.
    let (warning, mark) = warning.split_once("@prod-").unwrap();
    let warning = format!("{warning}@prod-8119b8d0{}", &mark[8..]);
    let cured = format!(
        "$ kubemoor run -- terraform plan\n...\n{rescue}...\n{change}\n...\n{summary}{warning}"
    );

    let picture = draw(&[
        Pane {
            title: "Terraform alone",
            columns: 32,
            transcript: &bare,
        },
        Pane {
            title: "The same plan through kubemoor",
            columns: 82,
            transcript: &cured,
        },
    ]);
    assert_is_current("docs/localhost.svg", &picture);
    let guide = read_page("docs/terraform.md");
    let (before, rest) = guide.split_once("```console\n").unwrap();
    let (_, after) = rest.split_once("```").unwrap();
    let guide = format!("{before}```console\n{bare}\n{cured}```{after}");
    assert_is_current("docs/terraform.md", &guide);
}

/// The first line that has `mark`, and the indented lines below it.
fn paragraph(output: &str, mark: &str) -> String {
    let mut lines = output.lines().skip_while(|line| !line.contains(mark));
    let first = lines.next();
    let first = first.unwrap_or_else(|| panic!("no {mark:?} in {output}"));
    let rest = lines.take_while(|line| line.starts_with("  "));
    rest.fold(format!("{first}\n"), |text, line| text + line + "\n")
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
    project.change("main.tf", provider, &block("provider \""));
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
    let paste = |mark: &str| sandbox.command("sh -ec").arg(&block(mark)).ok();
    paste("config sync --profile");
    assert_eq!(kubectl_user(&sandbox), aws::user("bob"));
}

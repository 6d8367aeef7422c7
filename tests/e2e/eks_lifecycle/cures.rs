//! The cures whose HCL refers to an EKS cluster, pasted as they are printed.

use super::{APPLY, THROUGH_A_MAP, eks::api_server, stack::Stack};
use crate::{
    cures::lab::pasted_from,
    rescue::{Engine, holds},
    support::eventually,
};

const HOST: &str = "  host = module.eks.cluster_endpoint\n";
const TOKEN: &str = "token = ephemeral.aws_eks_cluster_auth.this.token";
const POLICY: &str = "resource \"aws_eks_access_policy_association\"";
const PROVIDER: &str = "provider \"kubernetes\"";

/// Removes from `main.tf` what lies between the start of one block and the start of another.
fn remove(stack: &Stack, from: &str, to: &str) {
    let main = stack.project.sandbox.read("project/main.tf");
    let blocks = &main[main.find(from).unwrap()..main.find(to).unwrap()];
    stack.project.change("main.tf", blocks, "");
}

#[test]
fn a_provider_with_only_a_host_gets_its_authority_its_credentials_and_its_policy() {
    let stack = Stack::small(Engine::Terraform, &format!("{PROVIDER} {{\n{HOST}}}\n"));
    remove(&stack, POLICY, PROVIDER);
    let project = &stack.project;
    let refused = || project.run("", APPLY).run().exits(1).stderr;

    for cure in ["from the same cluster as `host`", "add this beside `host`"] {
        let settings = pasted_from(&refused(), cure);
        project.change("main.tf", HOST, &format!("{HOST}{settings}\n"));
    }

    eventually("the entry works", || stack.knock().mentions("Forbidden"));
    let report = refused();
    let grant = pasted_from(&report, "leave out that block and the depends_on");
    let policy = &grant[grant.find(POLICY).unwrap()..];
    let policy = policy.replace("depends_on = [aws_eks_access_entry.terraform]", "");
    project.sandbox.write("project/policy.tf", policy + "\n");
    stack.paste(&report, "then apply that").ok();
    assert!(holds(api_server("prod"), project, "a"));
}

/// Applies a stack whose ephemeral token has these arguments, and changes `terraform_data.name`. Gives what
/// `explain` says of the next plan.
fn with_deferred_token(engine: Engine, arguments: &str) -> (Stack, String) {
    let provider = format!(
        r#"
resource "terraform_data" "name" {{
  input            = "prod"
  triggers_replace = "first"
}}
ephemeral "aws_eks_cluster_auth" "this" {{
  {arguments}
}}
{PROVIDER} {{
{HOST}  cluster_ca_certificate = base64decode(module.eks.cluster_certificate_authority_data)
  {TOKEN}
}}
"#
    );
    let stack = Stack::small(engine, &provider);
    stack.project.tf(APPLY).ok();
    stack.project.change("main.tf", "first", "second");
    let report = stack.explain(stack.project.tf("plan").run().exits(1));
    (stack, report)
}

#[test]
fn an_ephemeral_token_that_terraform_defers_gets_a_known_name() {
    let (stack, report) =
        with_deferred_token(Engine::Terraform, "name = terraform_data.name.output");
    assert!(report.contains("such as a variable"), "{report}");
    stack
        .project
        .change("main.tf", "terraform_data.name.output", "var.name");
    stack.project.tf("plan").ok();
}

#[test]
fn an_ephemeral_token_that_opentofu_defers_loses_its_depends_on_or_becomes_an_exec_block() {
    let (stack, report) = with_deferred_token(
        Engine::Tofu,
        "name = var.name\ndepends_on = [terraform_data.name]",
    );
    let (project, main) = (
        &stack.project,
        stack.project.sandbox.read("project/main.tf"),
    );
    let (_, rest) = report.split_once("remove `").expect(&report);
    project.change("main.tf", rest.split_once('`').unwrap().0, "");
    project.tf("plan").ok();

    let exec = pasted_from(&report, "replace `token`");
    project
        .sandbox
        .write("project/main.tf", main.replace(TOKEN, &exec));
    eventually("the deployer has access", || stack.knock().code == 0);
    project.tf("plan").ok();
}

#[test]
fn the_printed_access_entry_lets_in_an_identity_that_had_none() {
    let stack = Stack::small(Engine::Terraform, THROUGH_A_MAP);
    remove(&stack, "resource \"aws_eks_access_entry\"", "locals {");
    let (project, sandbox) = (&stack.project, &stack.project.sandbox);
    let report = project.run("", APPLY).run().exits(1).stderr;
    let doctor = pasted_from(&report, "to see the identity's ARN");
    sandbox.sh(&doctor).run().says(&stack.deployer);
    let grant = pasted_from(&report, "administrator of the cluster");
    let grant = grant.replace("<ARN OF THE IDENTITY>", &stack.deployer);
    sandbox.write("project/access.tf", grant + "\n");
    stack.paste(&report, "apply in stages").ok();
    assert!(holds(api_server("prod"), project, "a"));
}

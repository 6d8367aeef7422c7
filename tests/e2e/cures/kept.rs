//! The cures that keep a cluster, pasted.

use super::lab::*;

/// Its role, and so its cluster, is replaced by a new prefix.
const MODULE: &str = r#"
variable "host" {}
variable "ca" {}
variable "role_prefix" { default = "old" }
resource "terraform_data" "role" { triggers_replace = var.role_prefix }
resource "terraform_data" "cluster" {
  input            = { host = var.host, ca = var.ca }
  triggers_replace = terraform_data.role.id
}
output "access" { value = terraform_data.cluster.output }
"#;

/// The module is downloaded, and so not the user's to edit.
fn with_a_downloaded_module() -> Lab {
    let call = "module \"eks\" {\n  source = \"HOME/eks.tar.gz\"\n  host = var.host\n  ca = var.ca\n  # inputs\n}\n";
    let provider = PROVIDER.replace("terraform_data.cluster.output", "module.eks.access");
    let lab = Lab::new("terraform", &[call, &provider, CONFIG_MAP]);
    lab.change("HOME/", &lab.sandbox.path("").display().to_string());
    lab.sandbox.write("source/main.tf", MODULE);
    lab.sandbox.sh("tar -C source -czf eks.tar.gz .").ok();
    lab.tf("init").ok();
    lab.tf("apply -auto-approve").ok();
    lab
}

#[test]
fn a_replacement_is_followed_to_the_input_that_causes_it() {
    let lab = with_a_downloaded_module();
    lab.change("# inputs", "role_prefix = \"new\"");
    let report = lab.explain_failure(LOCALHOST).exits(75);
    let report = report.says("because the plan replaces `module.eks.terraform_data.role`");
    let report = report.never_says("ignore_changes");
    lab.change("role_prefix = \"new\"", &pasted(&report, "to keep"));
    lab.tf("plan -detailed-exitcode").ok();
}

#[test]
fn a_renamed_module_is_moved_whole_and_nothing_is_forgotten() {
    let lab = with_a_downloaded_module();
    lab.change("module \"eks\"", "module \"cluster\"");
    lab.change("module.eks", "module.cluster");
    lab.tf("init").ok();
    let stopped = lab.sandbox.kubemoor("run -- terraform apply -auto-approve");
    stopped
        .ends(75, "from = module.eks\n")
        .never_says("state rm");
    let report = lab.explain_failure(LOCALHOST).never_says("state rm");
    lab.sandbox.write("moved.tf", pasted(&report, "renamed"));
    lab.tf("plan")
        .ok()
        .says("0 to add, 0 to change, 0 to destroy");
}

#[test]
fn a_missing_crd_is_cured_in_stages_and_a_failed_import_has_its_cause() {
    let example = include_str!("../../../examples/converge/main.tf");
    let manifests = &example[example.find("# Cannot be planned").unwrap()..];
    let lab = Lab::applied("terraform", &[CLUSTER, PROVIDER]);
    lab.sandbox.write("manifests.tf", manifests);
    let explained = || {
        lab.sandbox
            .sh("terraform plan >plan.log 2>&1")
            .run()
            .exits(1);
        lab.explain("plan.log").exits(76).never_says("localhost")
    };
    let report = explained().says("does not serve the kind `Widget`");
    lab.paste(&report, "in stages").stdin("yes\nyes\n").ok();
    lab.tf("plan -detailed-exitcode").ok();

    let import = "import {\nto = kubernetes_config_map_v1.app\nid = \"default/missing\"\n}\n";
    lab.sandbox
        .write("import.tf", [import, CONFIG_MAP].concat());
    explained().says("an import did not find its object");
}

#[test]
fn a_token_that_is_switched_off_is_not_one_beside_exec() {
    let switch = "variable \"use_token\" { default = false }\n";
    let provider = PROVIDER.replace(
        "  exec {",
        "  token = var.use_token ? \"static\" : null\n  exec {",
    );
    let lab = Lab::new("terraform", &[switch, CLUSTER, &provider, CONFIG_MAP]);
    lab.doctor().never_says("sets both");
    lab.change("var.use_token ? \"static\" : null", "\"static\"");
    lab.doctor().says("sets both `token` and `exec`");
}

//! Each cause of the localhost error: reproduced without kubemoor, then cured or explained with it.

use crate::{clusters::*, project::*, support::*, wording::*};

const PROD_FLAG: &str = "--cluster-name prod";

fn without_provider_block(project: &Project) {
    let text = project.sandbox.read("project/main.tf");
    project.change(
        "main.tf",
        &text[text.find("provider \"kubernetes\"").unwrap()..text.find("resource \"").unwrap()],
        "",
    );
}

#[test]
fn a_forced_replacement() {
    for tool in TOOLS {
        let mut project = Project::applied(tool, Module::Quick, &helm_release("cluster", ""));
        let manifest = r#"resource "kubernetes_manifest" "m" {
  manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "${var.app}-manifest", namespace = "default" } }
}"#;
        project.sandbox.write("project/manifest.tf", manifest);
        project.command("project/apply.sh").ok();
        project.tf("plan -out=healthy").ok();
        project.explain("healthy").exits(0).without_warning();

        project.will_create(&NEW_PROD, false);
        project
            .explain_failure()
            .exits(75)
            .says("`triggers_replace` cannot change")
            .says("`helm_release.app` would be created again");
        project
            .run(PROD_FLAG, "plan")
            .ok()
            .says("1 to add, 0 to change, 1 to destroy");
        let path = project
            .command("kubemoor path --cluster-name prod")
            .ok()
            .stdout;
        project
            .tf("plan")
            .env("KUBE_CONFIG_PATH", path.trim_end())
            .ok()
            .says("1 to add, 0 to change, 1 to destroy");
    }
}

#[test]
fn a_count_of_zero_and_a_rename() {
    for tool in TOOLS {
        let project = Project::applied(tool, Module::Quick, "");
        project.change("main.tf", "  settings =", "  present = false\n  settings =");
        project
            .explain_failure()
            .exits(75)
            .says("its count")
            .says(&format!("{tool} state rm kubernetes_config_map_v1.app"));
        project.run(PROD_FLAG, "plan").ok();
        project
            .command("project/apply.sh")
            .run()
            .exits(75)
            .says(NOTHING_APPLIED);

        project.change("main.tf", "present = false", "");
        project.change(
            "../cluster/main.tf",
            "terraform_data\" \"this",
            "terraform_data\" \"renamed",
        );
        project.change(
            "../cluster/main.tf",
            "terraform_data.this",
            "terraform_data.renamed",
        );
        let explained = project
            .explain_failure()
            .exits(75)
            .says("from = module.cluster.terraform_data.this\n")
            .stdout;
        project.command("project/apply.sh").run().exits(75);
        project.sandbox.write(
            "project/moved.tf",
            &explained[explained.find("moved {").unwrap()..=explained.find('}').unwrap()],
        );
        project.tf("plan").ok().says("0 to destroy");
    }
}

#[test]
fn a_deferred_data_source() {
    for tool in TOOLS {
        let mut project = Project::applied(tool, Module::Quick, "");
        project.change(
            "main.tf",
            "module.cluster.ca",
            "data.external.live.result.cluster_ca_certificate",
        );
        project.change(
            "main.tf",
            "module.cluster.endpoint",
            "data.external.live.result.host",
        );
        project.sandbox.write(
            "project/more.tf",
            r#"
resource "terraform_data" "tags" { input = var.cluster_settings.tag }
data "external" "live" {
  program    = ["kubemoor", "external", "--cluster-name", "prod"]
  depends_on = [terraform_data.tags]
}"#,
        );
        project.set("tag", json!("changed"));
        project.init();
        project
            .explain_failure()
            .exits(76)
            .says("remove `depends_on = [terraform_data.tags]` from `data.external.live`");
        project.apply_with_source().ok();
    }
}

#[test]
fn a_cluster_deleted_outside_terraform() {
    for tool in TOOLS {
        let project = Project::applied(tool, Module::Real, "");
        project.sandbox.aws.state().clusters.clear();
        project
            .explain_failure()
            .exits(76)
            .says(CLUSTER_GONE)
            .says(&format!("{tool} state rm kubernetes_config_map_v1.app"));
        project
            .sandbox
            .sh(&format!(
                "cd project; {tool} plan -json | kubemoor explain -"
            ))
            .run()
            .exits(76)
            .says(CLUSTER_GONE);
        project
            .sandbox
            .sh(&format!(
                "cd project; {tool} plan 2>&1 | kubemoor explain -"
            ))
            .run()
            .exits(76)
            .says(CLUSTER_GONE);
        project.run(PROD_FLAG, "plan").fails(68, "not found");
        project
            .apply_with_source()
            .run()
            .exits(1)
            .says("cluster-prod-not-found.us-east-1.kubemoor.invalid");
        project.tf("state rm kubernetes_config_map_v1.app").ok();
        project.tf("plan").ok();
    }
}

#[test]
fn no_provider_block_and_no_usable_kubeconfig() {
    for tool in TOOLS {
        let project = Project::applied(tool, Module::Quick, "");
        without_provider_block(&project);
        project
            .command("kubemoor config add --cluster-name prod")
            .ok();
        project
            .explain_failure()
            .exits(76)
            .says("ignores KUBECONFIG");
        project.run(PROD_FLAG, "plan").ok().says("No changes");
        project
            .run(&format!("--context {}", arn("prod")), "plan")
            .ok()
            .says("No changes");

        let whole = project.sandbox.read(".kube/config");
        project.sandbox.write("empty", "");
        project
            .sandbox
            .write("half", &whole[..whole.find("contexts:").unwrap()]);
        for file in ["../empty", "../half", "../missing"] {
            project
                .tf("plan")
                .env("KUBE_CONFIG_PATH", file)
                .run()
                .exits(1)
                .says(LOCALHOST);
            project
                .run(&format!("--context prod --kubeconfig {file}"), "plan")
                .fails_with(72);
            project
                .command("kubemoor doctor --offline")
                .env("KUBE_CONFIG_PATH", file)
                .run()
                .exits(72)
                .says("would fall back to localhost");
        }

        // The provider block went together with its resource, which is still in the state.
        let text = project.sandbox.read("project/main.tf");
        project.change("main.tf", &text[text.find("resource \"").unwrap()..], "");
        project
            .explain_failure()
            .exits(76)
            .says("keep the provider block");
        project.apply_with_source().ok();
        assert!(!PROD.has(&project.config_map()));
    }
}

#[test]
fn a_stray_space_in_a_context_name_and_a_config_path_that_overrides_ours() {
    let project = Project::applied("terraform", Module::Quick, "");
    without_provider_block(&project);
    project
        .command("kubemoor config add --cluster-name prod --alias prod")
        .ok();
    project.sandbox.write(
        "project/more.tf",
        "provider \"kubernetes\" { config_context = \"prod \" }",
    );
    project
        .tf("plan")
        .env("KUBE_CONFIG_PATH", "~/.kube/config")
        .run()
        .exits(1)
        .says("context \"prod \" does not exist");
    project
        .run("--context 'prod '", "plan")
        .fails(72, "differs from it only in spaces");
    project
        .apply_with_source()
        .run()
        .exits(76)
        .says("asks for the context `prod `");
    project.tf("plan -out=failed").run().exits(1);
    project.explain("failed").exits(76).says("`prod `");

    project.sandbox.write(
        "project/more.tf",
        "provider \"kubernetes\" { config_path = \"missing\" }",
    );
    project
        .run(PROD_FLAG, "plan -out=failed")
        .run()
        .exits(1)
        .says(LOCALHOST);
    project
        .explain("failed")
        .exits(76)
        .says("overrides kubemoor's KUBE_CONFIG_PATH");
}

#[test]
fn an_endpoint_that_does_not_resolve_yet_is_another_error() {
    let project = Project::applied("terraform", Module::Quick, "");
    without_provider_block(&project);
    project
        .sandbox
        .aws
        .set("prod", "endpoint", json!("https://not-yet.eks.test"));
    project
        .run(PROD_FLAG, "plan")
        .run()
        .exits(1)
        .says("lookup not-yet.eks.test")
        .never_says(LOCALHOST);
    project
        .run("--cluster-name prod --wait=1", "plan")
        .fails(71, "DNS lookup failed");
}

#[test]
fn inside_a_pod_an_empty_configuration_acts_on_the_runners_own_cluster() {
    let mut project = Project::applied("terraform", Module::Quick, "");
    without_provider_block(&project);
    project.sandbox.write("ca.crt", STAGING.authority.pem());
    project.sandbox.script("in-pod", r#"a=/var/run/secrets/kubernetes.io/serviceaccount
mount -t tmpfs none /var/run && mkdir -p $a && cp ~/ca.crt $a && printf SECRET-static-staging >$a/token && exec "$@""#);
    project.sandbox.set("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    project.sandbox.set(
        "KUBERNETES_SERVICE_PORT",
        STAGING.url.rsplit(':').next().unwrap(),
    );
    project
        .command("unshare --mount in-pod terraform plan")
        .ok()
        .says("1 to add");
    project
        .command("unshare --mount in-pod kubemoor run --cluster-name prod -- terraform plan")
        .ok()
        .says("No changes");
    project
        .command("kubemoor doctor --offline --cluster-name prod")
        .ok()
        .says("this pod's own cluster");
}

//! kubectl, helm and Terraform on a protected context.

use crate::{
    clusters::*,
    project::Project,
    rescue::*,
    support::{aws::*, *},
};

const REFUSAL: &str = "exit code 67";

/// A Terraform project whose provider reads the user's own kubeconfig, in which `prod` is protected.
fn project() -> Project {
    let connection = "config_path = \"~/.kube/config\"\nconfig_context = \"prod\"";
    let main = [
        "variable \"cluster_settings\" {}\nvariable \"app\" {}\nvariable \"way\" { default = \"none\" }\n",
        &provider("kubernetes", connection),
        &config_map("a", "data = { way = var.way }"),
    ];
    let project = written(Engine::Terraform, Providers::New, &main.concat());
    PROD.register(&project.sandbox);
    project
        .command("kubemoor config add --cluster-name prod --alias prod --protect")
        .ok();
    project.tf("init").ok();
    project
}

/// A command of kubectl, helm and Terraform, each of which writes an object that `way` identifies.
fn writes(project: &Project, way: &str) -> [String; 3] {
    let name = format!("{}-{way}", project.app);
    [
        format!("kubectl create configmap {name}"),
        format!("helm install {name} ./chart"),
        format!("terraform apply -auto-approve -var way={way}"),
    ]
}

/// Whether each of the [`writes`] has reached the cluster.
fn landed(project: &Project, way: &str) -> [bool; 3] {
    let listing =
        "get configmaps -o jsonpath='{range .items[*]}{.metadata.name}={.data.way} {end}'";
    let (maps, app) = (PROD.kubectl(listing).ok().stdout, &project.app);
    [
        format!("{app}-{way}="),
        format!("{app}-{way}-chart="),
        format!("{app}-a={way}"),
    ]
    .map(|expected| maps.split(' ').any(|map| map == expected))
}

#[test]
fn each_client_is_refused_until_the_context_is_chosen_in_one_of_the_four_ways() {
    let project = project();
    for write in writes(&project, "slip") {
        project.command(&write).ends(1, REFUSAL);
    }
    assert_eq!(landed(&project, "slip"), [false; 3]);
    // Terraform hides the plugin's message, and `run` shows it.
    project
        .run("", "apply -auto-approve")
        .ends(1, "kubemoor run --context prod --");

    let script = |way| writes(&project, way).join(" && ");
    let shell = project.command("kubemoor shell prod").env("SHELL", "sh");
    shell.stdin(script("shell")).ok();
    assert_eq!(landed(&project, "shell"), [true; 3]);
    for (way, command) in [("exec", "exec prod"), ("run", "run --context prod")] {
        for write in writes(&project, way) {
            project
                .command(&format!("kubemoor {command} -- {write}"))
                .ok();
        }
        assert_eq!(landed(&project, way), [true; 3], "{way}");
    }
    project.command("kubemoor unlock prod").ok();
    project.command("sh -c").arg(&script("unlock")).ok();
    assert_eq!(landed(&project, "unlock"), [true; 3]);

    project.command("kubemoor lock").ok();
    // kubectl rewrites the whole file when it renames a context.
    project
        .command("kubectl config rename-context prod live")
        .ok();
    project
        .command("kubectl get configmaps")
        .ends(1, "kubemoor shell live");
}

#[test]
fn a_viewer_can_read_and_the_clusters_rbac_refuses_its_writes() {
    let project = project();
    let (app, viewer) = (&project.app, session("reader", "EKSGetTokenAuth"));
    PROD.access_entries().restrict(&viewer).entry.set(true);
    // helm keeps its releases in secrets.
    PROD.kubectl(&format!(
        "create role {app} --verb=get,list --resource=configmaps,secrets"
    ))
    .ok();
    PROD.kubectl(&format!(
        "create rolebinding {app} --role={app} --user={viewer}"
    ))
    .ok();
    project
        .command(&format!(
            "kubemoor config protect prod --viewer-role {}",
            role("reader")
        ))
        .ok();
    eventually("the viewer's access entry is in effect", || {
        PROD.access_entries().authenticate(&viewer).is_some()
    });
    let setup = writes(&project, "chosen").join(" && ");
    project
        .command("kubemoor exec prod -- sh -c")
        .arg(&setup)
        .ok();

    let name = format!("{app}-chosen");
    assert_eq!(kubectl_user(&project.sandbox), viewer);
    project.command("kubectl get configmaps").ok().says(&name);
    project.command("helm list").ok().says(&name);
    let [kubectl, helm, terraform] = writes(&project, "slip");
    for write in [kubectl, helm] {
        project.command(&write).ends(1, "forbidden");
    }
    // The apply can plan an update only because its refresh has read the object.
    project
        .command(&terraform)
        .ends(1, "forbidden")
        .says("1 to change");
    assert_eq!(landed(&project, "slip"), [false; 3]);
}

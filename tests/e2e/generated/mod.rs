//! Generated configurations under `kubemoor run`. The judge is the state and the API servers.
//!
//! `KUBEMOOR_TEST_SEEDS=0..300` runs more than the fixed sample.

mod case;

use crate::{clusters::*, project::*, rescue::*, stack::*, support::*};
use case::{Case, Change, Source, Wrapper};

/// What the state has.
struct Recorded {
    /// The cluster's id and its server.
    cluster: Option<(String, String)>,
    objects: Vec<String>,
}

fn recorded(project: &Project) -> Recorded {
    let state = project.sandbox.read("project/terraform.tfstate");
    let state: Value = serde_json::from_str(&state).unwrap();
    let (mut cluster, mut objects) = (None, Vec::new());
    for resource in state["resources"].as_array().unwrap() {
        let (name, values) = (&resource["name"], &resource["instances"][0]["attributes"]);
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        if values.is_null() {
            continue;
        } else if name == "cluster" || name == "renamed" {
            cluster = Some((text(&values["id"]), text(&values["input"]["value"]["host"])));
        } else if name == "a" || name == "new" {
            objects.push(text(name));
        }
    }
    Recorded { cluster, objects }
}

/// What a command has lost or misplaced, if anything.
fn harm(project: &Project, before: &Recorded, has_consent: bool) -> Option<String> {
    let after = recorded(project);
    if after.cluster != before.cluster && !has_consent {
        return Some("the cluster was lost".to_owned());
    }
    if after.cluster == before.cluster && !after.objects.contains(&"a".to_owned()) {
        return Some("the state lost an object".to_owned());
    }
    let own = after.cluster.map(|(_, server)| server).unwrap_or_default();
    let is_stray = |name: &str, cluster: &Cluster| {
        cluster.url != own && holds(cluster, project, &format!("{name}-chart"))
    };
    let places = [("a", &*STAGING), ("new", &STAGING), ("new", &PROD)];
    let stray = places
        .iter()
        .find(|(name, cluster)| is_stray(name, cluster));
    stray.map(|(name, cluster)| format!("`{name}` landed on {}", cluster.url))
}

fn prepare(case: &Case) -> Project {
    let files = case.files(None);
    let all: String = files.iter().map(|(_, text)| text.as_str()).collect();
    let mut project = written(Engine::Terraform, Providers::New, &all);
    let write = |project: &Project, change| {
        for (name, text) in case.files(change) {
            project.sandbox.write(&format!("project/{name}"), text);
        }
    };
    write(&project, None);
    project.will_create(&NEW_PROD, false);
    project.tf("init").ok();
    if case.provider == "kubectl" {
        // That provider refuses to start without a host.
        let cluster = format!("-target={}", case.address());
        project.tf("apply -auto-approve").arg(&cluster).ok();
    }
    project.tf("apply -auto-approve").ok();
    write(&project, Some(case.change));
    PROD.register(&project.sandbox);
    STAGING.register(&project.sandbox);
    if case.source == Source::Ambient {
        leave_staging_in_the_environment(&mut project);
    }
    if case.wrapper == Wrapper::SetupTerraform {
        install_setup_terraform(&mut project);
    }
    project
}

fn command(case: &Case, project: &Project) -> String {
    let mode = match case.change {
        Change::DestroyTheSubnet => "-destroy -target=terraform_data.subnet",
        _ => "",
    };
    let apply = format!("terraform apply -auto-approve {mode}");
    let recipe = match case.wrapper {
        Wrapper::Nothing | Wrapper::SetupTerraform => return apply,
        Wrapper::Make => apply,
        Wrapper::MakeWithSavedPlan => format!("terraform plan -out=p {mode}\n\tterraform apply p"),
    };
    (project.sandbox).write("project/Makefile", format!("all:\n\t{recipe}\n"));
    "make".to_owned()
}

/// What came of the case, or what went wrong.
fn trial(case: &Case) -> Result<&'static str, String> {
    let project = prepare(case);
    let (before, command) = (recorded(&project), command(case, &project));
    let mut run = project.command(match case.source {
        Source::Own => "kubemoor run --cluster-name prod",
        Source::Other => "kubemoor run --cluster-name staging",
        Source::Nothing | Source::Ambient => "kubemoor run",
    });
    let has_consent = case.change == Change::ReplaceWithConsent;
    if has_consent {
        run = run.arg(&format!("--allow-cluster-replacement={}", case.address()));
    }
    let words = ["--"].into_iter().chain(command.split_whitespace());
    let outcome = words.fold(run, Run::arg).run();
    if let Some(harm) = harm(&project, &before, has_consent) {
        return Err(format!("{harm}\n{outcome}"));
    }
    if outcome.code == 0 {
        return Ok("applied");
    }
    let bare = project.command(&command).run();
    if bare.code == 0 && harm(&project, &before, false).is_none() {
        return Err(format!("it was stopped, and works bare\n{outcome}"));
    }
    let is_meant_to_stop = matches!(
        case.change,
        Change::Replace | Change::Rename | Change::DestroyTheSubnet
    );
    Ok(if is_meant_to_stop {
        "stopped"
    } else {
        "not cured"
    })
}

#[test]
fn no_cluster_is_lost_no_object_strays_and_nothing_harmless_is_stopped() {
    let seeds = std::env::var("KUBEMOOR_TEST_SEEDS").unwrap_or("0..12".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut failed = Vec::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let case = Case::new(seed);
        let result = trial(&case);
        failed.extend(result.is_err().then_some(seed));
        let result = result.map_or_else(|wrong| format!("WRONG: {wrong}"), str::to_owned);
        println!("seed {seed}, {case:?}: {result}");
    }
    assert_eq!(failed, [0; 0]);
}

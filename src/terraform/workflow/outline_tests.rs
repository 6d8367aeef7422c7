//! Which plans are read with `show -json`, and which only in outline.

use super::{Options, run, scripted::*, tests::options};
use crate::terraform::scene::*;
use serde_json::json;

const HOST: &str = "host = aws_eks_cluster.this.endpoint";

/// Whether the first plan of this command is read in full.
fn is_shown(line: &str, scene: &Scene) -> bool {
    let options = Options {
        files: scene.sources(),
        ..options(line)
    };
    let mut terraform = ScriptedTerraform::new(vec![saves(2, scene.clone()); 9], true);
    let _ = run(&mut terraform, &options);
    terraform.shows > 0
}

/// The cluster exists, and the plan creates the config map.
fn adding(hcl: &str) -> Scene {
    let scene = Scene::new(hcl).having(CLUSTER);
    scene.planning(CONFIG_MAP, "create", "")
}

fn healthy() -> Scene {
    adding(&provider(HOST))
}

#[test]
fn a_plan_whose_providers_have_their_settings_is_not_shown() {
    let exec = "exec {\ncommand = \"kubemoor\"\nargs = [var.name]\n}";
    for scene in [
        healthy(),
        (healthy().planning(CLUSTER, "update", "")).with("after_unknown", json!({"version": true})),
        adding(&provider("config_path = \"kubeconfig\"")),
        adding(&(provider(&format!("{HOST}\n{exec}")) + "variable \"name\" {}\n")),
        adding(&(provider(HOST) + &helm(HOST))).planning(RELEASE, "create", ""),
    ] {
        assert!(!is_shown("-- plan", &scene), "{}", scene.json);
        assert!(!is_shown("-- plan -out=saved", &scene), "{}", scene.json);
    }
}

#[test]
fn every_command_but_a_plain_plan_shows_even_a_healthy_plan() {
    for line in [
        "-- apply",
        "-- apply -auto-approve",
        "-- apply saved",
        "-- plan -destroy",
        "converge -- plan",
    ] {
        assert!(is_shown(line, &healthy()), "{line}");
    }
}

#[test]
fn a_plan_is_shown_if_a_provider_may_have_lacked_a_setting() {
    let from_variable = |settings| adding(&(provider(settings) + "variable \"it\" {}\n"));
    let from_data = provider("host = data.aws_eks_cluster.this.endpoint") + DEFERRED;
    let from_job = provider(&format!("{HOST}\ntoken = terraform_data.job.id"));
    let scenes = [
        healthy().planning(CLUSTER, "update", ""),
        Scene::new(&provider(HOST)).planning(CLUSTER, "create", ""),
        adding(&(from_job + "resource \"terraform_data\" \"job\" {}\n")).planning(
            "terraform_data.job",
            "create",
            "",
        ),
        // The data source is switched off, and so is not in the state.
        (Scene::new(&from_data).having(CONFIG_MAP)).planning(CONFIG_MAP, "update", ""),
        adding(&(provider(HOST) + &helm(HOST))).losing(RELEASE),
        adding(""),
        adding(&provider("")),
        adding(&provider("host = local.missing")),
        from_variable("host = var.it"),
        from_variable("config_path = var.it"),
        healthy().planning("terraform_data.undeclared", "create", ""),
    ];
    for (index, scene) in scenes.iter().enumerate() {
        assert!(is_shown("-- plan", scene), "scene {index}");
    }
}

#[test]
fn a_plan_is_shown_if_the_generated_kubeconfig_lacks_a_providers_context() {
    let asking_for = |context| {
        adding(&provider(&format!(
            "{HOST}\nconfig_context = \"{context}\""
        )))
    };
    assert!(is_shown("source -- plan", &asking_for("prod")));
    assert!(!is_shown("source -- plan", &asking_for("staging")));
}

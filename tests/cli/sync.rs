//! `config sync`, against a stand-in with several accounts and regions.

use crate::{
    support::{
        files::*,
        fleet::{REGIONS, account},
        *,
    },
    transcript::*,
};

const SYNC: &str = "config sync --profile 'team-*' --region us-east-1 --region us-west-2 --alias '{profile}-{region}-{name}'";

/// `prod` in both regions of two teams' accounts.
fn fleet() -> Sandbox {
    let mut sandbox = Sandbox::with_teams(2);
    sandbox.set("AWS_MAX_ATTEMPTS", 1);
    for team in 0..2 {
        for region in &REGIONS[..2] {
            sandbox.aws.add_in(&account(team), region, "prod");
        }
    }
    sandbox
}

fn contexts(sandbox: &Sandbox) -> Vec<String> {
    names(&sandbox.config(), "contexts")
}

#[test]
fn sixty_clusters_arrive_in_one_write_with_one_exchange_a_profile() {
    let sandbox = Sandbox::with_sixty_clusters();
    sandbox.write(".kube/config", large(1));
    let regions = REGIONS.map(|region| format!("--region {region}")).join(" ");
    let sync = format!(
        "config sync --profile 'team-*' {regions} --alias '{{account}}/{{region}}/{{name}}' --prune"
    );
    let dry_run = sandbox.kubemoor(&format!("{sync} --dry-run")).ok();
    let diff = dry_run
        .says("+- name: \"900000000011/eu-west-1/prod\"")
        .stdout;
    assert_eq!(diff.matches("\n+    server: ").count(), 60);
    assert_eq!(sandbox.read(".kube/config"), large(1));

    sandbox.kubemoor(&sync).ok();
    let config = sandbox.config();
    assert_eq!(
        (names(&config, "contexts").len(), &config["current-context"]),
        (61, &json!("old-0"))
    );
    assert_eq!(sandbox.aws.calls("AssumeRole").len(), 12);
    let user = entry(&config, "context", "900000000003/us-west-2/prod")["user"]
        .as_str()
        .unwrap();
    let expected = json!([
        "token",
        "--cluster-name",
        "prod",
        "--region",
        "us-west-2",
        "--profile",
        "team-3"
    ]);
    assert_eq!(entry(&config, "user", user)["exec"]["args"], expected);

    sandbox.kubemoor(&sync).changes_no_file();
    let versions = sandbox
        .kubemoor("config restore --list -o json")
        .ok()
        .json();
    assert_eq!(versions["versions"].as_array().unwrap().len(), 2);
}

#[test]
fn the_defaults_are_the_active_profile_its_own_region_and_the_arn() {
    let _transcript = Transcript::start();
    let sandbox = fleet();
    let terminal = terminal::Terminal::open();
    terminal
        .spawn(sandbox.kubemoor("config sync").env("AWS_PROFILE", "team-1"))
        .finish()
        .exits(0);
    terminal.wait_for("listed 1 of 1 profile");
    let arn = format!("arn:aws:eks:us-west-2:{}:cluster/prod", account(1));
    assert_eq!(contexts(&sandbox), [arn.as_str()]);
    sandbox
        .kubemoor("config sync --profile 'team-?'")
        .ok()
        .recorded();
    sandbox
        .kubemoor("config sync --profile 'nobody-*'")
        .refused(65);
    sandbox
        .kubemoor("config sync --alias '{cluster}'")
        .refused(64);
}

#[test]
fn a_renamed_context_keeps_its_name_and_follows_its_cluster() {
    let _transcript = Transcript::start();
    let sandbox = fleet();
    sandbox.kubemoor(SYNC).ok();
    sandbox
        .kubemoor("config rename team-0-us-east-1-prod mine")
        .ok();
    sandbox.aws.set_in(
        &account(0),
        REGIONS[0],
        "prod",
        "endpoint",
        json!("https://new.eks.test"),
    );
    sandbox.aws.add_in(&account(1), REGIONS[0], "young");
    sandbox.aws.set_in(
        &account(1),
        REGIONS[0],
        "young",
        "status",
        json!("CREATING"),
    );
    sandbox.kubemoor(SYNC).ok().recorded();
    sandbox.kubemoor("config list").ok().recorded();
}

#[test]
fn two_clusters_never_get_one_name_and_no_context_in_the_way_is_replaced() {
    let _transcript = Transcript::start();
    let sandbox = fleet();
    sandbox
        .kubemoor("config sync --profile 'team-*' --alias '{name}'")
        .refused(64);
    assert!(!sandbox.path(".kube/config").exists());

    let other = single(
        "team-0-us-east-1-prod",
        cluster("https://lab"),
        json!({"token": "t"}),
    );
    sandbox.write(".kube/config", yaml(&other));
    sandbox.kubemoor(SYNC).run().exits(64).recorded();
    assert_eq!(sandbox.config()["contexts"][0], other["contexts"][0]);
}

#[test]
fn a_place_that_fails_is_reported_and_the_rest_is_written() {
    let _transcript = Transcript::start();
    let sandbox = fleet();
    sandbox.aws.deny(&account(1), REGIONS[1]);
    sandbox
        .kubemoor(&format!("{SYNC} --region eu-west-1"))
        .run()
        .exits(67)
        .keeps_secrets()
        .recorded();
    assert_eq!(contexts(&sandbox).len(), 3);
}

#[test]
fn pruning_removes_only_what_a_complete_listing_shows_to_be_gone() {
    let prune = format!("{SYNC} --prune");
    let gone = "team-0-us-west-2-prod";
    let is_pruned = |change: &dyn Fn(&Sandbox), command: &str, code| {
        let sandbox = fleet();
        sandbox.kubemoor(SYNC).ok();
        sandbox.aws.remove_in(&account(0), REGIONS[1], "prod");
        change(&sandbox);
        sandbox.kubemoor(command).run().exits(code);
        let left = contexts(&sandbox);
        assert_eq!(
            left.iter().filter(|name| *name != gone).count(),
            3,
            "{left:?}"
        );
        assert_eq!(names(&sandbox.config(), "users").len(), left.len());
        left.len() == 3
    };
    let rewrite = |file: &'static str, old: String, new: String| {
        move |sandbox: &Sandbox| drop(sandbox.write(file, sandbox.read(file).replace(&old, &new)))
    };
    assert!(is_pruned(&|_| (), &prune, 0));
    assert!(!is_pruned(&|_| (), SYNC, 0));
    assert!(!is_pruned(
        &|_| (),
        "config sync --profile team-1 --region us-west-2 --prune",
        0
    ));
    assert!(!is_pruned(
        &|_| (),
        "config sync --profile 'team-*' --region us-east-1 --prune",
        0
    ));
    assert!(!is_pruned(
        &|sandbox| sandbox.aws.deny(&account(0), REGIONS[1]),
        &prune,
        67
    ));
    assert!(!is_pruned(
        &|sandbox| sandbox.aws.cut_off(REGIONS[1]),
        &prune,
        71
    ));
    assert!(!is_pruned(
        &|sandbox| drop(sandbox.kubemoor("config migrate --undo").ok()),
        &prune,
        0
    ));
    // The profile now leads to an account that has no clusters at all.
    assert!(!is_pruned(
        &rewrite(".aws/config", account(0), account(7)),
        &prune,
        0
    ));
    assert!(!is_pruned(
        &rewrite(
            ".aws/config",
            "source_profile = base".into(),
            "source_profile = lost".into()
        ),
        &prune,
        65
    ));
    let deleting = |sandbox: &Sandbox| {
        sandbox.aws.add_in(&account(0), REGIONS[1], "prod");
        sandbox
            .aws
            .set_in(&account(0), REGIONS[1], "prod", "status", json!("DELETING"));
    };
    assert!(!is_pruned(&deleting, &prune, 0));
    let listed_but_not_described = |sandbox: &Sandbox| {
        sandbox.aws.add_in(&account(0), REGIONS[1], "prod");
        sandbox.aws.fail(
            "DescribeCluster",
            4,
            aws::json_error(404, "ResourceNotFoundException"),
        );
    };
    assert!(!is_pruned(&listed_but_not_described, &prune, 0));
}

#[test]
fn two_syncs_beside_thirty_two_other_writers_lose_nothing() {
    let sandbox = fleet();
    let imports = (0..32).map(|n| {
        let name = format!("lab-{n}");
        sandbox.kubemoor("config import -").stdin(yaml(&single(
            &name,
            cluster(&format!("https://{name}")),
            json!({"token": name}),
        )))
    });
    let mut writers: Vec<_> = imports.collect();
    for position in [8, 24] {
        writers.insert(position, sandbox.kubemoor(&format!("{SYNC} --prune")));
    }
    let running: Vec<_> = writers.into_iter().map(Run::spawn).collect();
    running
        .into_iter()
        .for_each(|writer| drop(writer.finish().exits(0)));
    assert_eq!(
        ["contexts", "clusters", "users"].map(|list| names(&sandbox.config(), list).len()),
        [36; 3]
    );
}

#[test]
fn what_was_set_by_hand_stays_and_a_pruned_current_context_is_named() {
    let _transcript = Transcript::start();
    let sandbox = fleet();
    let arn = format!("arn:aws:eks:us-east-1:{}:cluster/prod", account(0));
    sandbox.write(
        ".kube/config",
        yaml(&json!({"users": [{"name": arn, "user": {"token": "break-glass"}}]})),
    );
    sandbox.kubemoor(SYNC).ok();
    sandbox.kubemoor("config use team-1-us-east-1-prod").ok();
    let endpoint = format!("https://prod.{}.us-east-1.eks.test", account(0));
    sandbox.write(
        ".kube/config",
        sandbox
            .read(".kube/config")
            .replace(&endpoint, "https://localhost:8443"),
    );
    sandbox.aws.remove_in(&account(1), REGIONS[0], "prod");
    sandbox.kubemoor(&format!("{SYNC} --prune")).ok().recorded();
    let config = sandbox.config();
    assert_eq!(entry(&config, "user", &arn)["token"], "break-glass");
    assert_eq!(
        entry(&config, "cluster", &arn)["server"],
        "https://localhost:8443"
    );
}

#[test]
fn a_listing_undoes_nothing_that_was_written_while_it_ran() {
    let _transcript = Transcript::start();
    let sandbox = fleet();
    let (ours, region) = (account(0), REGIONS[0]);
    sandbox.aws.add_in(&ours, region, "unwanted");
    sandbox.kubemoor(SYNC).ok();
    // The last profile holds the sync up, as a slow region would, once the first has been listed.
    let keys = aws::temporary(&aws::session("slow", "sam"), 1, 3600);
    sandbox.script(
        "slow",
        &format!("until [ -e go ]; do sleep 0.05; done; echo '{keys}'"),
    );
    let slow = "[profile team-9]\ncredential_process = slow\n";
    sandbox.write(".aws/config", sandbox.read(".aws/config") + slow);
    let described = sandbox.aws.calls("DescribeCluster").len();
    let sync = sandbox.kubemoor(&format!("{SYNC} --prune")).spawn();
    eventually("the other profiles are listed", || {
        sandbox.aws.calls("DescribeCluster").len() == described + 5
    });

    sandbox.aws.add_in(&ours, region, "young");
    sandbox.aws.set_in(
        &ours,
        region,
        "prod",
        "endpoint",
        json!("https://recreated.eks.test"),
    );
    for command in [
        "add --profile team-0 --cluster-name young --alias young",
        "add --profile team-0 --cluster-name prod --alias team-0-us-east-1-prod",
        "remove team-0-us-east-1-unwanted",
    ] {
        sandbox.kubemoor(&format!("config {command}")).ok();
    }
    let written = sandbox.read(".kube/config");
    sandbox.write("go", "");
    sync.finish().exits(0).recorded();
    assert_eq!(sandbox.read(".kube/config"), written);
}

#[test]
fn each_cause_is_reported_once_with_its_places() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::without_keys();
    let profile = |n: usize| {
        let session = if n == 9 { "other" } else { "corp" };
        format!(
            "[profile p{n}]\nsso_session = {session}\nsso_account_id = {ACCOUNT}\nsso_role_name = dev\n"
        )
    };
    let session =
        |name| format!("[sso-session {name}]\nsso_start_url = {SSO_URL}\nsso_region = us-east-1\n");
    let sections = (0..10).map(profile).chain(["corp", "other"].map(session));
    sandbox.write(".aws/config", sections.collect::<String>());
    let sync = "config sync --profile 'p*' --region us-east-1,us-west-2 --region eu-west-1";
    sandbox.kubemoor(sync).run().exits(66).recorded();
    sandbox
        .kubemoor("config sync --region us-east-1,")
        .refused(64);

    let sandbox = fleet();
    sandbox
        .aws
        .fail("AssumeRole", 9, aws::xml_error(403, "ExpiredToken"));
    sandbox.kubemoor(SYNC).refused(66);
}

#[test]
fn an_excluded_cluster_is_neither_added_nor_pruned() {
    let _transcript = Transcript::start();
    let sandbox = fleet();
    sandbox.aws.add_in(&account(0), REGIONS[0], "ci-1");
    sandbox.kubemoor(SYNC).ok().recorded();
    sandbox.aws.remove_in(&account(0), REGIONS[0], "ci-1");
    sandbox.aws.add_in(&account(0), REGIONS[0], "ci-2");
    sandbox
        .kubemoor(&format!("{SYNC} --prune --exclude 'ci-*'"))
        .ok()
        .recorded();
}

#[test]
fn pruning_names_the_aws_clis_contexts_whose_clusters_are_gone() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.aws.add("old-1");
    sandbox.write("other file", large(3).replace("name: old-2", "name: -it's"));
    let sync = "config sync --kubeconfig 'other file'";
    sandbox.kubemoor(sync).ok().recorded();
    let outcome = sandbox.kubemoor(&format!("{sync} --prune")).ok().recorded();
    let (_, cure) = outcome.stderr.split_once("to remove them: ").unwrap();
    sandbox.sh(cure.lines().next().unwrap()).ok();
    assert_eq!(
        names(&parse(&sandbox.read("other file")), "contexts"),
        ["old-1", &arn("prod")]
    );
}

/// alice's keys are in the environment, and the profile `team` has bob's. The context `name` is on
/// `prod`, and runs `program` with `AWS_PROFILE`.
fn with_context_of(program: &str, name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".aws/credentials", format!("[team]\n{}", aws::keys("bob")));
    let update = sandbox.kubemoor(&format!("eks update-kubeconfig --name prod --alias {name}"));
    update.env("AWS_PROFILE", "team").ok();
    let mut config = sandbox.config();
    let exec = &mut config["users"][0]["user"]["exec"];
    exec["command"] = json!(program);
    if program == "aws-iam-authenticator" {
        exec["args"] = json!(["token", "-i", "prod"]);
    }
    sandbox.write(".kube/config", yaml(&config));
    sandbox
}

fn signer(sandbox: &Sandbox, context: &str) -> String {
    sandbox
        .kubemoor(&format!("token --context {context}"))
        .ok()
        .identity()
}

const BY_TEMPLATE: &str = "config sync --profile team --alias '{profile}-{name}'";

#[test]
fn the_templates_name_exists_and_signs_as_the_profile_whatever_context_was_there() {
    for program in ["aws", "kubemoor", "aws-iam-authenticator"] {
        for old in [&aws::arn("prod"), "mine", "team-prod"] {
            let sandbox = with_context_of(program, old);
            let before = sandbox.config();
            sandbox.kubemoor(BY_TEMPLATE).ok();
            assert_eq!(
                signer(&sandbox, "team-prod"),
                aws::user("bob"),
                "{program} {old}"
            );
            if old != "team-prod" {
                for list in ["contexts", "users"] {
                    assert_eq!(sandbox.config()[list][0], before[list][0]);
                }
            }
            sandbox.kubemoor(BY_TEMPLATE).changes_no_file();
        }
    }
}

#[test]
fn without_a_template_the_context_that_is_there_signs_as_the_profile() {
    let sandbox = with_context_of("aws", "mine");
    sandbox.kubemoor("config sync --profile team").ok();
    assert_eq!(contexts(&sandbox), ["mine"]);
    assert_eq!(signer(&sandbox, "mine"), aws::user("bob"));
}

#[test]
fn another_template_gives_its_names_too_and_all_are_pruned() {
    let _transcript = Transcript::start();
    let sandbox = fleet();
    sandbox.kubemoor(SYNC).ok();
    let other = "config sync --profile team-0 --alias '{profile}-{name}' --prune";
    sandbox.kubemoor(other).ok().recorded();
    sandbox.aws.remove_in(&account(0), REGIONS[0], "prod");
    sandbox.kubemoor(other).ok().recorded();
}

#[test]
fn a_second_context_leaves_the_tunnel_of_the_first_as_it_is() {
    let sandbox = with_context_of("aws", "mine");
    sandbox
        .aws
        .set("prod", "endpoint", json!("https://private.eks.test"));
    let mut config = sandbox.config();
    config["clusters"][0]["cluster"]["server"] = json!("https://localhost:8443");
    sandbox.write(".kube/config", yaml(&config));
    sandbox.kubemoor(BY_TEMPLATE).ok();
    sandbox
        .kubemoor("config add --cluster-name prod --alias direct")
        .ok();
    let after = sandbox.config();
    let server = |context| {
        let cluster = entry(&after, "context", context)["cluster"]
            .as_str()
            .unwrap();
        &entry(&after, "cluster", cluster)["server"]
    };
    assert_eq!(
        ["mine", "team-prod", "direct"].map(server),
        [
            "https://localhost:8443",
            "https://localhost:8443",
            "https://private.eks.test"
        ]
    );
}

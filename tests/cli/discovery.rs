//! `config sync` with `--sso-session`, `--all-regions` and `--again`.

use crate::{
    support::{
        aws::{json_error, keys},
        files::*,
        fleet::{RateLimit, account},
        http::Response,
        terminal::Terminal,
        *,
    },
    transcript::*,
};
use std::collections::BTreeSet;

const SYNC: &str = "config sync --sso-session corp --region us-east-1";
const NAMED: &str = "--alias '{account_name}-{role}-{name}'";
const AGAIN: &str = "config sync --again";

/// The accounts `dev`, `live` and `tools`, each with the role `Reader` and a cluster `prod`.
fn organisation() -> Sandbox {
    let mut sandbox = Sandbox::with_login();
    sandbox.set("AWS_MAX_ATTEMPTS", 2);
    for (number, name) in ["dev", "live", "tools"].into_iter().enumerate() {
        sandbox.aws.assign(&account(number), name, &["Reader"]);
        sandbox.aws.add_in(&account(number), "us-east-1", "prod");
    }
    sandbox
}

fn prod_of(number: usize) -> String {
    format!("arn:aws:eks:us-east-1:{}:cluster/prod", account(number))
}

fn as_role(number: usize, role: &str) -> String {
    format!("arn:aws:sts::{}:assumed-role/{role}/sam", account(number))
}

fn contexts(sandbox: &Sandbox) -> Vec<String> {
    let mut names = names(&sandbox.config(), "contexts");
    names.sort();
    names
}

fn signer(sandbox: &Sandbox, context: &str) -> String {
    let token = sandbox
        .kubemoor("token")
        .arg(&format!("--context={context}"));
    token.ok().identity()
}

#[test]
fn every_account_of_the_login_gets_entries_that_need_no_profile() {
    let mut sandbox = organisation();
    sandbox.use_keys("alice");
    sandbox.set("AWS_PROFILE", "absent");
    let sync = sandbox.kubemoor(&format!("{SYNC} -v")).ok();
    sync.keeps_secrets().without_warning();
    assert_eq!(contexts(&sandbox), [0, 1, 2].map(prod_of));
    for number in 0..3 {
        assert_eq!(
            signer(&sandbox, &prod_of(number)),
            as_role(number, "Reader")
        );
    }
    assert_eq!(sandbox.aws.calls("GetRoleCredentials").len(), 3);
    let mut stored = sandbox.files(".kube");
    stored.extend(sandbox.files(".local"));
    assert!(stored.values().all(|content| !content.contains("SECRET")));
    sandbox.kubemoor(SYNC).changes_no_file();

    let listed = sandbox.kubemoor("config list -o json").ok().json();
    let sso = json!({"session": "corp", "account": account(0), "role": "Reader"});
    let first = &listed["contexts"][0];
    assert_eq!((&first["sso"], &first["profile"]), (&sso, &json!(null)));
}

#[test]
fn shell_exec_run_path_and_doctor_keep_the_account_and_role() {
    let mut sandbox = organisation();
    let server = api_server::start("prod", &["127.0.0.1"]);
    sandbox
        .aws
        .set_in(&account(1), "us-east-1", "prod", "endpoint", json!(server));
    sandbox
        .kubemoor(&format!("{SYNC} --alias '{{account_name}}'"))
        .ok();
    sandbox.use_keys("alice");
    // `doctor` runs the plugin as kubectl would, and shows whom the server took the token for.
    sandbox.script(
        "whoami",
        "kubemoor doctor --kubeconfig \"${KUBE_CONFIG_PATH:-$KUBECONFIG}\"",
    );
    sandbox.set("SHELL", "whoami");
    for command in [
        "kubemoor exec live -- whoami",
        "kubemoor shell live",
        "kubemoor run --context live -- whoami",
        "KUBECONFIG=$(kubemoor path --context live) whoami",
    ] {
        sandbox
            .sh(command)
            .ok()
            .says(&as_role(1, "Reader"))
            .never_says("alice");
    }
    let doctor = sandbox.kubemoor("doctor --context live").ok();
    doctor.says(&as_role(1, "Reader")).says("SSO role `Reader`");

    // The cure for a cluster that has moved keeps the identity too.
    let moved = api_server::start("prod", &["127.0.0.1"]);
    sandbox
        .aws
        .set_in(&account(1), "us-east-1", "prod", "endpoint", json!(moved));
    let report = sandbox.kubemoor("doctor --context live").run();
    let start = report.stdout.find("kubemoor config add").unwrap();
    sandbox
        .sh(report.stdout[start..].lines().next().unwrap())
        .ok();
    sandbox
        .kubemoor("doctor --context live")
        .ok()
        .says(&as_role(1, "Reader"));
}

#[test]
fn several_roles_are_never_chosen_from_without_a_terminal() {
    let _transcript = Transcript::start();
    let sandbox = organisation();
    sandbox
        .aws
        .assign(&account(1), "live", &["Reader", "Admin", "Billing"]);
    sandbox.kubemoor(SYNC).refused(64);
    assert!(!sandbox.path(".kube/config").exists());
    assert_eq!(sandbox.aws.calls("GetRoleCredentials").len(), 0);

    let with = |flags: &str| sandbox.kubemoor(&format!("{SYNC} {flags}"));
    with("--sso-role Owner").refused(64);
    with("--account staging").refused(64);
    with(&format!("--account 'd*' --account {}", account(2))).ok();
    assert_eq!(contexts(&sandbox), [0, 2].map(prod_of));
    with("--sso-role 'Adm*'").ok().recorded();
    assert_eq!(signer(&sandbox, &prod_of(1)), as_role(1, "Admin"));
}

#[test]
fn a_terminal_asks_for_the_roles_and_again_keeps_the_answers() {
    let _transcript = Transcript::start();
    let (sandbox, terminal) = (organisation(), Terminal::open());
    for (number, name) in ["dev", "live", "tools", "web"].into_iter().enumerate() {
        sandbox
            .aws
            .assign(&account(number), name, &["Admin", "Reader"]);
        sandbox.aws.add_in(&account(number), "us-east-1", "prod");
    }
    let running = terminal.spawn(sandbox.kubemoor(&format!("{SYNC} {NAMED}")));
    // Enter alone skips the account.
    for (name, keys) in [
        ("dev", "Admin\r"),
        ("live", "\r"),
        ("tools", "Reader, in all\r"),
    ] {
        terminal.wait_for(&format!("role in account `{name}`"));
        terminal.press(keys);
    }
    running.finish().exits(0);
    let chosen = ["dev-Admin-prod", "tools-Reader-prod", "web-Reader-prod"];
    assert_eq!(contexts(&sandbox), chosen);
    sandbox.kubemoor(AGAIN).changes_no_file();

    // A role that is withdrawn is not replaced by the one that is left, and the rest is still synced.
    sandbox.aws.assign(&account(2), "tools", &["Admin"]);
    sandbox.aws.add_in(&account(0), "us-east-1", "new");
    sandbox.kubemoor(AGAIN).refused(64);
    assert_eq!(
        contexts(&sandbox),
        [&["dev-Admin-new"][..], &chosen].concat()
    );
    let terminal = Terminal::open();
    let running = terminal.spawn(sandbox.kubemoor(AGAIN));
    terminal.wait_for("role in account `tools`");
    terminal.press("Admin\r");
    running.finish().exits(0);
    assert_eq!(signer(&sandbox, "tools-Admin-prod"), as_role(2, "Admin"));
    sandbox.kubemoor(AGAIN).changes_no_file();
}

#[test]
fn two_roles_on_one_cluster_get_distinct_names_together_or_in_turn() {
    let _transcript = Transcript::start();
    let sandbox = organisation();
    for (number, name) in [(0, "dev"), (1, "live")] {
        sandbox
            .aws
            .assign(&account(number), name, &["Admin", "Reader"]);
    }
    let with = |flags: &str| sandbox.kubemoor(&format!("{SYNC} {flags}"));
    let clash = with("--sso-role '*' --alias '{account_name}'");
    clash.refused(64);
    with("--account live --sso-role Reader").ok();
    with("--account live --sso-role Admin").ok();
    with("--sso-role '*' --prune").ok();
    let expected = [
        (prod_of(0) + "@Admin", as_role(0, "Admin")),
        (prod_of(0) + "@Reader", as_role(0, "Reader")),
        (prod_of(1), as_role(1, "Reader")),
        (prod_of(1) + "@Admin", as_role(1, "Admin")),
        (prod_of(2), as_role(2, "Reader")),
    ];
    let signers = contexts(&sandbox)
        .into_iter()
        .map(|name| (name.clone(), signer(&sandbox, &name)));
    assert_eq!(Vec::from_iter(signers), expected);
    with("--sso-role '*'").changes_no_file();
}

#[test]
fn an_accounts_name_stays_text() {
    let sandbox = organisation();
    let odd = "-R&D: {name} #1 'a' \"b\" $(touch x) @é";
    sandbox.aws.assign(&account(0), odd, &["Reader"]);
    sandbox
        .aws
        .assign(&account(1), "a\nerror: \u{1b}[2J", &["Reader"]);
    sandbox.aws.assign(&account(2), " ", &["Reader"]);
    let sync = sandbox
        .kubemoor(&format!("{SYNC} --alias '{{account_name}}'"))
        .ok();
    assert!(!sync.stderr.contains("\nerror") && !sync.stderr.contains('\u{1b}'));
    assert_eq!(contexts(&sandbox), [odd, &account(2), "a error:  [2J"]);
    assert_eq!(signer(&sandbox, odd), as_role(0, "Reader"));
    sandbox.kubemoor(AGAIN).changes_no_file();
}

#[test]
fn flags_that_cannot_work_are_refused_before_any_call() {
    let sandbox = organisation();
    for flags in [
        "--sso-session corp",
        "--sso-session corp --all-regions --alias '{profile}'",
        "--all-regions --alias '{account_name}'",
        "--sso-session corp --profile dev",
        "--account dev",
        "--profile dev --sso-role Reader",
        "--again --region us-east-1",
    ] {
        sandbox
            .kubemoor(&format!("config sync {flags}"))
            .run()
            .exits(64);
    }
    assert_eq!(sandbox.aws.state().calls, []);
}

#[test]
fn a_throttled_or_failing_page_is_an_error_and_loses_nothing() {
    let _transcript = Transcript::start();
    let sandbox = organisation();
    sandbox
        .aws
        .assign(&account(1), "live", &["Admin", "Billing", "Reader"]);
    let sync = format!("{SYNC} --sso-role Reader --prune");
    sandbox.kubemoor(&sync).ok().recorded();
    let before = sandbox.read(".kube/config");
    let looping = json!({"accountList": [], "roleList": [], "nextToken": "again"});
    for operation in ["ListAccounts", "ListAccountRoles"] {
        for (response, code) in [
            (json_error(429, "TooManyRequestsException"), 71),
            (Response::new(503, ""), 71),
            (Response::json(200, json!({})), 71),
            (Response::json(200, looping.clone()), 71),
            (json_error(401, "UnauthorizedException"), 66),
            (json_error(404, "ResourceNotFoundException"), 67),
        ] {
            sandbox.aws.state().portal.later_pages = Some((operation, response));
            sandbox.kubemoor(&sync).refused(code);
            assert_eq!(sandbox.read(".kube/config"), before);
        }
        // The portal's own message may repeat the access token.
        sandbox.aws.state().portal.later_pages = None;
        sandbox.aws.state().echoing = vec![operation];
        let echoed = sandbox.kubemoor(&format!("{sync} -v")).run();
        echoed.exits(67).says("[masked]").keeps_secrets();
        sandbox.aws.state().echoing.clear();
    }
    sandbox.kubemoor(AGAIN).ok().recorded();
}

#[test]
fn a_sync_slows_down_to_the_portals_rate_limit() {
    let sandbox = Sandbox::with_login();
    for number in 0..40 {
        sandbox.aws.assign(&account(number), "team", &["Reader"]);
        sandbox.aws.add_in(&account(number), "us-east-1", "prod");
    }
    sandbox.aws.state().portal.page_size = Some(100);
    sandbox.aws.state().portal.rate_limit = Some(RateLimit::new(20));
    sandbox.aws.fail(
        "ListAccounts",
        1,
        json_error(429, "TooManyRequestsException"),
    );
    sandbox.kubemoor(SYNC).ok();
    assert_eq!(contexts(&sandbox).len(), 40);
}

#[test]
fn a_closed_region_is_one_line_and_no_failure_and_is_not_pruned() {
    let _transcript = Transcript::start();
    let sandbox = organisation();
    let sync = "config sync --sso-session corp --all-regions --prune";
    for region in ["eu-west-1", "af-south-1"] {
        sandbox.aws.add_in(&account(0), region, "far");
    }
    sandbox.kubemoor(sync).ok().recorded();
    for region in ["eu-west-1", "af-south-1"] {
        sandbox.aws.remove_in(&account(0), region, "far");
    }
    sandbox.aws.disable_opt_in_regions();
    sandbox.aws.deny(&account(0), "eu-west-1");
    sandbox.kubemoor(sync).ok().recorded();
    assert_eq!(contexts(&sandbox).len(), 5);

    // A region that the user names has to work, and so has one that every account has.
    sandbox
        .kubemoor(&format!("{sync} --account dev --region eu-west-1"))
        .refused(67);
    sandbox.aws.cut_off("eu-west-2");
    sandbox.kubemoor(sync).refused(71);
    assert_eq!(contexts(&sandbox).len(), 5);
}

#[test]
fn a_region_that_does_not_answer_is_not_tried_for_every_account() {
    let mut sandbox = Sandbox::with_login();
    sandbox.set("AWS_MAX_ATTEMPTS", 1);
    for number in 0..24 {
        sandbox.aws.assign(&account(number), "team", &["Reader"]);
        sandbox.aws.add_in(&account(number), "us-east-1", "prod");
    }
    sandbox.aws.cut_off("eu-west-2");
    let sync = sandbox.kubemoor(&format!("{SYNC} --region eu-west-2"));
    sync.fails(71, "in eu-west-2").says("24 added");
    // Sixteen accounts are listed at once.
    let calls = sandbox.aws.calls("ListClusters").into_iter();
    let calls = calls.filter(|call| call.region.as_deref() == Some("eu-west-2"));
    let callers = BTreeSet::from_iter(calls.map(|call| call.caller));
    assert!((1..=16).contains(&callers.len()), "{callers:?}");
}

#[test]
fn a_refusal_in_every_region_or_of_a_listed_cluster_is_a_failure() {
    let _transcript = Transcript::start();
    let sandbox = organisation();
    sandbox.aws.disable_opt_in_regions();
    for number in [1, 2] {
        sandbox.aws.deny(&account(number), "*");
    }
    let sync = "config sync --sso-session corp --all-regions";
    sandbox.kubemoor(sync).refused(67);
    assert_eq!(contexts(&sandbox), [prod_of(0)]);

    let only_dev = format!("{sync} --account dev");
    sandbox.aws.fail(
        "DescribeCluster",
        1,
        json_error(403, "AccessDeniedException"),
    );
    sandbox.kubemoor(&only_dev).refused(67);
    sandbox.aws.fail(
        "ListClusters",
        34,
        json_error(403, "UnrecognizedClientException"),
    );
    sandbox.kubemoor(&only_dev).refused(65);
    sandbox.kubemoor(&only_dev).ok();
}

#[test]
fn all_regions_are_those_of_each_profiles_partition() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::with_teams(2);
    sandbox.aws.add_in(&account(1), "ap-south-2", "prod");
    let china = format!("[profile team-cn]\nregion = cn-north-1\n{}", keys("li"));
    sandbox.write(".aws/config", sandbox.read(".aws/config") + &china);
    sandbox
        .kubemoor("config sync --profile 'team-*' --all-regions")
        .ok()
        .recorded();
    let regions = |operation, caller: &str| {
        let calls = sandbox.aws.calls(operation).into_iter();
        let calls = calls.filter(|call| call.caller.as_ref().unwrap().contains(caller));
        let mut regions = Vec::from_iter(calls.map(|call| call.region.unwrap()));
        regions.sort();
        regions
    };
    assert_eq!(
        regions("ListClusters", "user/li"),
        ["cn-north-1", "cn-northwest-1"]
    );
    assert_eq!(regions("ListClusters", &account(1)).len(), 34);
    // A policy is least likely to deny STS in the profile's own region.
    assert_eq!(regions("AssumeRole", "base"), ["us-east-1", "us-west-2"]);
}

#[test]
fn pruning_needs_a_listing_by_the_contexts_own_account_and_role() {
    let _transcript = Transcript::start();
    let sandbox = organisation();
    sandbox.aws.assign(&account(0), "dev", &["Admin", "Reader"]);
    let with = |flags: &str| sandbox.kubemoor(&format!("{SYNC} {NAMED} {flags}"));
    with("--sso-role '*'").ok();
    let default = format!(
        "[default]\nsso_session = corp\nsso_account_id = {}\nsso_role_name = Reader\n",
        account(0)
    );
    sandbox.write(".aws/config", sandbox.read(".aws/config") + &default);
    for number in 0..3 {
        sandbox.aws.remove_in(&account(number), "us-east-1", "prod");
    }
    sandbox
        .kubemoor("config sync --region us-east-1 --prune")
        .ok()
        .recorded();
    // `live` is not covered, and the login has lost its role in `tools`.
    sandbox.aws.assign(&account(2), "tools", &[]);
    with("--sso-role Reader --account dev --account tools --prune").ok();
    assert_eq!(
        contexts(&sandbox),
        ["dev-Admin-prod", "live-Reader-prod", "tools-Reader-prod"]
    );
}

#[test]
fn again_repeats_each_sync_of_the_file_with_its_flags_and_variables() {
    let _transcript = Transcript::start();
    let sandbox = organisation();
    let ops = format!("[ops]\n{}[other]\n{}", keys("bob"), keys("carol"));
    sandbox.write("keys", ops);
    sandbox.aws.add_in(ACCOUNT, "eu-west-1", "old");
    let flags = "--account live --protect 'live-*' --exclude 'ci-*' --prune";
    sandbox.kubemoor(&format!("{SYNC} {NAMED} {flags}")).ok();
    let variables = "AWS_SHARED_CREDENTIALS_FILE=keys AWS_PROFILE=ops AWS_REGION=eu-west-1";
    sandbox
        .sh(&format!(
            "{variables} kubemoor config sync --alias 'ops-{{name}}'"
        ))
        .ok();
    sandbox
        .kubemoor(&format!("{SYNC} --account dev --kubeconfig other"))
        .ok();
    sandbox
        .kubemoor(&format!("{SYNC} --account tools --dry-run"))
        .ok();
    sandbox.kubemoor("config rename ops-old mine").ok();

    for name in ["new", "ci-1"] {
        sandbox.aws.add_in(&account(1), "us-east-1", name);
    }
    sandbox.aws.remove_in(&account(1), "us-east-1", "prod");
    sandbox.aws.add_in(ACCOUNT, "eu-west-1", "prod");
    sandbox.aws.remove_in(ACCOUNT, "eu-west-1", "old");
    let elsewhere = "cd /; AWS_PROFILE=other AWS_REGION=us-west-2 AWS_ACCESS_KEY_ID=AKIAREVOKED AWS_SECRET_ACCESS_KEY=x";
    sandbox
        .sh(&format!("{elsewhere} kubemoor {AGAIN}"))
        .ok()
        .without_warning();
    assert_eq!(contexts(&sandbox), ["live-Reader-new", "mine", "ops-prod"]);
    assert_eq!(signer(&sandbox, "ops-prod"), aws::user("bob"));
    sandbox
        .kubemoor("token --context live-Reader-new")
        .refused(67);

    // `--prune` beside `--again` is not recorded.
    sandbox.kubemoor(&format!("{AGAIN} --prune")).ok();
    assert_eq!(contexts(&sandbox), ["live-Reader-new", "ops-prod"]);
    sandbox.aws.remove_in(ACCOUNT, "eu-west-1", "prod");
    sandbox.kubemoor(AGAIN).ok();
    assert_eq!(contexts(&sandbox), ["live-Reader-new", "ops-prod"]);
    sandbox
        .kubemoor(&format!("{SYNC} {NAMED} --account live"))
        .ok()
        .recorded();
}

#[test]
fn again_forgets_a_sync_whose_contexts_were_removed_but_not_one_that_pruned_them() {
    let _transcript = Transcript::start();
    let sandbox = organisation();
    sandbox.aws.assign(&account(0), "dev", &["Admin", "Reader"]);
    let with = |flags: &str| sandbox.kubemoor(&format!("{SYNC} --account dev {flags}"));
    with("--sso-role Admin").ok();
    sandbox.kubemoor("config remove").arg(&prod_of(0)).ok();
    with("--sso-role Reader --prune").ok();
    sandbox.aws.remove_in(&account(0), "us-east-1", "prod");
    sandbox.kubemoor(AGAIN).ok().recorded();
    sandbox.aws.add_in(&account(0), "us-east-1", "prod");
    sandbox.kubemoor(AGAIN).ok().recorded();
    assert_eq!(contexts(&sandbox), [prod_of(0)]);
    assert_eq!(signer(&sandbox, &prod_of(0)), as_role(0, "Reader"));
}

#[test]
fn again_does_not_bring_back_a_removed_context_for_its_namesake_in_another_region() {
    let sandbox = organisation();
    let namesake = sandbox.aws.add_in(&account(0), "eu-west-1", "prod");
    for region in ["us-east-1", "eu-west-1"] {
        let sync = format!("config sync --sso-session corp --account dev --region {region}");
        sandbox.kubemoor(&sync).ok();
    }
    sandbox.kubemoor("config remove").arg(&namesake).ok();
    sandbox.kubemoor(AGAIN).ok();
    assert_eq!(contexts(&sandbox), [prod_of(0)]);
}

#[test]
fn again_says_what_to_do_for_contexts_that_were_synced_without_a_record() {
    let _transcript = Transcript::start();
    let sandbox = organisation();
    let sync = |name: &str| {
        sandbox
            .kubemoor(&format!("{SYNC} {NAMED} --account {name}"))
            .ok()
    };
    sync("dev");
    sync("live");
    // Earlier versions wrote the same contexts, and no record.
    std::fs::remove_dir_all(sandbox.path(".local/state/kubemoor/syncs")).unwrap();
    sandbox.kubemoor(AGAIN).refused(64);
    sandbox
        .kubemoor(&format!("{SYNC} {NAMED} --account dev"))
        .changes_no_file();
    sandbox.kubemoor(AGAIN).ok().recorded();
    sync("live");
    sandbox.kubemoor(AGAIN).ok().without_warning();

    std::fs::remove_dir_all(sandbox.path(".aws/sso")).unwrap();
    sandbox.kubemoor(AGAIN).refused(66);
}

#[test]
fn again_reports_a_sync_that_it_cannot_repeat_and_goes_on() {
    let _transcript = Transcript::start();
    let sandbox = organisation();
    sandbox.aws.add_in(ACCOUNT, "us-east-1", "own");
    let with_keys = |key: &str, arguments: &str| {
        let run = sandbox.kubemoor(arguments).env("AWS_ACCESS_KEY_ID", key);
        let token = format!("SECRET+/={}", as_role(1, "ci"));
        run.env("AWS_SECRET_ACCESS_KEY", "x")
            .env("AWS_SESSION_TOKEN", token)
    };
    with_keys("AKIAALICE", "config sync --region us-east-1").ok();
    sandbox.kubemoor(&format!("{SYNC} --account dev")).ok();
    sandbox.aws.add_in(&account(0), "us-east-1", "new");
    let forget = |outcome: Outcome, lead: &str| {
        let (_, command) = outcome.stderr.split_once(lead).unwrap();
        sandbox.sh(command.lines().next().unwrap()).ok();
    };
    let other_account = with_keys("ASIAOTHER", AGAIN).refused(65);
    assert_eq!(contexts(&sandbox).len(), 3);
    forget(other_account, "to stop repeating this sync: ");
    sandbox.kubemoor(AGAIN).ok();

    let (name, record) = sandbox
        .files(".local/state/kubemoor/syncs")
        .pop_first()
        .unwrap();
    sandbox.write(&name, record.replace("\"version\": 1", "\"version\": 2"));
    forget(sandbox.kubemoor(AGAIN).refused(64), "to forget that sync: ");
    sandbox.kubemoor(AGAIN).refused(64);
}

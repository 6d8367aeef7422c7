//! How `config sync` gets the credentials of many profiles at once.

use crate::support::{
    fleet::{REGIONS, account},
    terminal::Terminal,
    *,
};

fn sync(regions: &[&str]) -> String {
    let regions: String = regions
        .iter()
        .map(|region| format!(" --region {region}"))
        .collect();
    format!("config sync --profile 'team-*' --alias '{{profile}}-{{region}}-{{name}}'{regions}")
}

fn contexts(sandbox: &Sandbox) -> usize {
    sandbox.config()["contexts"].as_array().unwrap().len()
}

#[test]
fn a_profile_makes_one_exchange_even_without_the_cache() {
    let sandbox = Sandbox::with_sixty_clusters();
    sandbox
        .kubemoor(&sync(&REGIONS))
        .env("KUBEMOOR_NO_CACHE", 1)
        .ok();
    let calls = [
        "AssumeRole",
        "GetCallerIdentity",
        "ListClusters",
        "DescribeCluster",
    ];
    assert_eq!(
        calls.map(|name| sandbox.aws.calls(name).len()),
        [12, 0, 48, 60]
    );
    assert!(
        sandbox.aws.connections() < 100,
        "{} connections",
        sandbox.aws.connections()
    );
    assert_eq!(contexts(&sandbox), 60);
}

#[test]
fn the_exchange_does_not_depend_on_the_first_region() {
    let sandbox = Sandbox::with_teams(1);
    sandbox.aws.add_in(&account(0), "eu-west-1", "prod");
    sandbox.aws.cut_off("us-east-1");
    let run = sandbox.kubemoor(&sync(&["af-south-1", "us-east-1", "eu-west-1"]));
    run.env("AWS_MAX_ATTEMPTS", 1).run().exits(71);
    assert_eq!(contexts(&sandbox), 1);
    let asked = sandbox
        .aws
        .calls("AssumeRole")
        .into_iter()
        .map(|call| call.region.unwrap());
    assert_eq!(asked.collect::<Vec<_>>(), ["us-east-1", "eu-west-1"]);
}

#[test]
fn profiles_that_share_a_login_refresh_it_once_even_with_nowhere_to_lock() {
    let mut sandbox = Sandbox::with_teams(0);
    let mut config = format!(
        "[sso-session corp]\nsso_start_url = {}\nsso_region = us-east-1\n",
        files::SSO_URL
    );
    for team in 0..6 {
        let account = account(team);
        config += &format!(
            "[profile team-{team}]\nsso_session = corp\nsso_account_id = {account}\nsso_role_name = dev\n"
        );
        sandbox.aws.add_in(&account, "us-east-1", "prod");
    }
    sandbox.write(".aws/config", config);
    sandbox.sso_login("corp", "sam", -60, true);
    sandbox.set("XDG_CACHE_HOME", sandbox.write("a-file", "").display());
    sandbox.aws.state().latency = std::time::Duration::from_millis(50);
    sandbox.kubemoor(&sync(&REGIONS[..2])).ok();
    let calls = ["CreateToken", "GetRoleCredentials"].map(|name| sandbox.aws.calls(name).len());
    assert_eq!((calls, contexts(&sandbox)), ([1, 6], 6));
}

#[test]
fn mfa_codes_are_asked_for_one_at_a_time() {
    let (sandbox, terminal) = (Sandbox::with_teams(3), Terminal::open());
    let with_mfa = sandbox
        .read(".aws/config")
        .replace("role/ops", "role/mfa\nmfa_serial = device");
    sandbox.write(".aws/config", with_mfa);
    for team in 0..3 {
        sandbox.aws.add_in(&account(team), "us-east-1", "prod");
    }
    let running = terminal.spawn(sandbox.kubemoor(&sync(&REGIONS[..1])));
    let prompts = || terminal.screen().matches("MFA code for device: ").count();
    for answered in 0..3 {
        eventually("the next prompt shows", || prompts() > answered);
        eventually("the profiles before it are done", || {
            sandbox.aws.calls("DescribeCluster").len() == answered
        });
        let screen = terminal.screen();
        assert!(
            prompts() == answered + 1 && screen.ends_with("MFA code for device: "),
            "{screen:?}"
        );
        terminal.press("123456\n");
    }
    running.finish().exits(0);
    assert_eq!(contexts(&sandbox), 3);
}

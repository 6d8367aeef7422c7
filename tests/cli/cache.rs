use crate::{
    support::{aws::*, setups::sso_profile, *},
    transcript::*,
};
use std::time::Duration;

const CACHE: &str = ".cache/kubemoor/credentials";

fn token(sandbox: &Sandbox, more: &str) -> Run {
    sandbox.kubemoor(&format!(
        "token --cluster-name prod --role-arn {} {more}",
        role("admin")
    ))
}

fn exchanges(sandbox: &Sandbox) -> usize {
    sandbox.aws.calls("AssumeRole").len()
}

fn entries(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .files(CACHE)
        .into_keys()
        .filter(|name| name.ends_with(".json"))
        .collect()
}

#[test]
fn a_hundred_cold_calls_for_ten_clusters_make_one_exchange() {
    let sandbox = Sandbox::new();
    sandbox.aws.state().delays.push(Duration::from_millis(500));
    let cluster = |n: usize| format!("c{}", n % 10);
    let call = |n| {
        sandbox
            .kubemoor(&format!(
                "token --cluster-name {} --role-arn {}",
                cluster(n),
                role("admin")
            ))
            .env("AWS_REGION", ["us-east-1", "eu-west-1"][n % 2])
    };
    let began = std::time::Instant::now();
    for (n, caller) in (0..100)
        .map(|n| call(n).spawn())
        .collect::<Vec<_>>()
        .into_iter()
        .enumerate()
    {
        assert_eq!(
            verifier::verify(&caller.finish().exits(0).token(), &cluster(n)),
            Ok(session("admin", "EKSGetTokenAuth"))
        );
    }
    // After five seconds, which a busy machine may take, one of the waiters rightly tries for itself.
    let allowed = 1 + began.elapsed().as_secs() as usize / 5;
    assert!((1..=allowed).contains(&exchanges(&sandbox)));
}

#[test]
fn a_holder_that_is_killed_or_hangs_strands_nobody() {
    for signal in [rustix::process::Signal::KILL, rustix::process::Signal::STOP] {
        let sandbox = Sandbox::new();
        sandbox.aws.state().delays.push(Duration::from_secs(600));
        let mut holder = token(&sandbox, "").spawn();
        eventually("the holder calls STS", || exchanges(&sandbox) == 1);
        let waiters: Vec<_> = (0..10).map(|_| token(&sandbox, "").spawn()).collect();
        holder.signal(signal);
        for waiter in waiters {
            waiter.finish().exits(0);
        }
        holder
            .child
            .kill()
            .and_then(|()| holder.child.wait())
            .unwrap();
        assert_eq!(exchanges(&sandbox), 2);
    }
}

#[test]
fn any_change_to_what_goes_into_an_exchange_misses() {
    let mut sandbox = Sandbox::new();
    for (person, flags) in [
        ("alice", ""),
        ("bob", ""),
        ("bob", "--external-id a"),
        ("bob", "--external-id b"),
        ("bob", "--role-session-name x"),
        ("bob", "--duration-seconds 900"),
    ] {
        sandbox.use_keys(person);
        let before = exchanges(&sandbox);
        token(&sandbox, flags).ok();
        token(&sandbox, flags).ok();
        assert_eq!(
            (
                exchanges(&sandbox),
                sandbox.aws.calls("AssumeRole")[before].caller.clone()
            ),
            (before + 1, Some(user(person))),
            "{flags}"
        );
    }
    for (name, person) in [("a", "carol"), ("b", "carol"), ("b", "dave")] {
        sandbox.write(
            ".aws/config",
            format!(
                "[profile p]\nrole_arn = {}\nrole_session_name = s\nsource_profile = p\n{}",
                role(name),
                keys(person)
            ),
        );
        assert_eq!(sandbox.identity("--profile p"), session(name, "s"));
        assert_eq!(
            sandbox.aws.calls("AssumeRole").pop().unwrap().caller,
            Some(user(person))
        );
    }
}

#[test]
fn another_sso_login_or_a_logout_never_gives_the_previous_identity() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::without_keys();
    sandbox.write(".aws/config", format!("[default]\n{}", sso_profile("")));
    for person in ["sam", "sam", "kim"] {
        let login = sandbox.sso_login("corp", person, 3600, false);
        assert_eq!(sandbox.identity(""), session("dev", person));
        std::fs::remove_file(sandbox.path(&login)).unwrap();
        sandbox.kubemoor("token --cluster-name prod").refused(66);
    }
    assert_eq!(sandbox.aws.calls("GetRoleCredentials").len(), 2);
}

#[test]
fn refresh_no_cache_and_clear() {
    let sandbox = Sandbox::new();
    token(&sandbox, "--no-cache").ok();
    token(&sandbox, "").env("KUBEMOOR_NO_CACHE", 1).ok();
    assert!(sandbox.list(".").is_empty());
    for (run, total) in [
        (token(&sandbox, ""), 3),
        (token(&sandbox, "--refresh"), 4),
        (token(&sandbox, "").env("KUBEMOOR_REFRESH", "true"), 5),
        (token(&sandbox, ""), 5),
    ] {
        run.ok();
        assert_eq!(exchanges(&sandbox), total);
    }
    sandbox.kubemoor("cache clear").ok();
    assert!(sandbox.files(CACHE).is_empty());
}

#[test]
fn a_session_is_renewed_before_a_token_would_be_short_and_dead_ones_are_pruned() {
    let sandbox = Sandbox::new();
    token(&sandbox, "").ok();
    let name = entries(&sandbox).remove(0);
    let mut entry: Value = serde_json::from_str(&sandbox.read(&name)).unwrap();
    let mut age = |seconds: u64| {
        ["issued", "expires"]
            .into_iter()
            .for_each(|field| entry[field] = (entry[field].as_u64().unwrap() - seconds).into());
        entry.to_string()
    };
    sandbox.write(&name, age(2800));
    sandbox.write(&format!("{CACHE}/dead.json"), age(1000));
    token(&sandbox, "").ok();
    assert_eq!((exchanges(&sandbox), entries(&sandbox)), (2, vec![name]));
}

#[test]
fn a_cache_in_any_bad_state_is_not_trusted_and_fails_nothing() {
    let spoilers: [fn(&mut Sandbox, &str); 6] = [
        |sandbox, entry| drop(sandbox.write(entry, "{\"version\": 1")),
        |sandbox, entry| {
            drop(
                sandbox.write(
                    entry,
                    sandbox
                        .read(entry)
                        .replace("\"version\":1", "\"version\":2"),
                ),
            )
        },
        |sandbox, entry| sandbox.chmod(entry, 0o644),
        |sandbox, _| sandbox.chmod(CACHE, 0o777),
        |sandbox, _| sandbox.set("XDG_CACHE_HOME", sandbox.write("a-file", "").display()),
        // Empty, because without it the real user's AWS configuration would be read.
        |sandbox, _| sandbox.set("HOME", ""),
    ];
    for spoil in spoilers {
        let mut sandbox = Sandbox::new();
        token(&sandbox, "").ok();
        let entry = entries(&sandbox).remove(0);
        spoil(&mut sandbox, &entry);
        assert_eq!(
            (
                token(&sandbox, "").ok().stderr.as_str(),
                exchanges(&sandbox)
            ),
            ("", 2)
        );
    }
}

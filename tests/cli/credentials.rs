use crate::{
    support::{aws::*, setups, terminal::Terminal, *},
    transcript::*,
};

#[test]
fn every_setup_gives_its_identity_or_its_error_and_stores_no_lasting_key() {
    let _transcript = Transcript::start();
    for setup in setups::all() {
        println!("{}", setup.name);
        let sandbox = setup.build();
        let run = sandbox.kubemoor(&format!(
            "-v eks get-token --cluster-name prod {}",
            setup.flags
        ));
        match &setup.expected {
            Ok(arn) => assert_eq!(
                &setups::generalise(&run.ok().keeps_secrets().identity()),
                arn
            ),
            Err(code) => drop(run.fails_with(*code).recorded_from("error: ")),
        }
        let written = sandbox
            .files(".cache")
            .into_iter()
            .chain(sandbox.files(".local"));
        for (name, content) in written {
            let lasting = ["of+AKIA", "user/process", "SECRET-"]
                .iter()
                .any(|mark| content.contains(mark));
            assert!(
                !lasting && sandbox.mode(&name) == 0o600,
                "{name}: {content}"
            );
        }
    }
}

#[test]
fn files_saved_by_windows_tools_are_read() {
    let sandbox = Sandbox::without_keys();
    let text = format!("\u{feff}[default]\n{}", keys("bob")).replace('\n', "\r\n");
    for bytes in [
        text.clone().into_bytes(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        sandbox.write(".aws/credentials", bytes);
        assert_eq!(sandbox.identity(""), user("bob"));
    }
}

#[test]
fn calls_go_through_any_kind_of_proxy_unless_it_is_bypassed() {
    for scheme in ["http", "https", "socks5"] {
        let mut sandbox = Sandbox::new();
        let aws = Aws::start(pki::SHARED.server(&["sts.proxied.test", "127.0.0.1"]));
        let proxy = proxy::Proxy::to(&aws.url, scheme);
        sandbox.set(
            "AWS_CA_BUNDLE",
            sandbox.write("ca.pem", pki::SHARED.pem()).display(),
        );
        sandbox.set("HTTPS_PROXY", proxy.url.replace("//", "//me:pass@"));
        sandbox.set("NO_PROXY", "127.0.0.1");
        for endpoint in ["https://sts.proxied.test", &aws.url] {
            sandbox.set("AWS_ENDPOINT_URL_STS", endpoint);
            assert_eq!(
                sandbox.identity(&format!("--role-arn {}", role("a"))),
                session("a", "EKSGetTokenAuth")
            );
        }
        assert_eq!(
            *proxy.asked.lock().unwrap(),
            [format!("sts.proxied.test:443 Basic {}", base64("me:pass"))]
        );
    }
}

fn with_mfa() -> Sandbox {
    let sandbox = Sandbox::new();
    let profile = format!(
        "[profile p]\nrole_arn = {}\nsource_profile = p\nmfa_serial = arn:aws:iam::1:mfa/me\n{}",
        role("mfa"),
        keys("bob")
    );
    sandbox.write(".aws/config", profile);
    sandbox
}

#[test]
fn one_mfa_prompt_serves_all_clusters_and_all_parallel_callers() {
    let (sandbox, terminal) = (with_mfa(), Terminal::open());
    let callers = terminal.spawn(sandbox.sh("for n in 1 2 3 4 5 6; do kubemoor token --profile p --cluster-name c$n --output token >token$n & done; wait"));
    terminal.wait_for("MFA code for arn:aws:iam::1:mfa/me");
    terminal.press("123 456\n");
    callers.finish().exits(0);
    for n in 1..=6 {
        assert!(
            verifier::verify(sandbox.read(&format!("token{n}")).trim(), &format!("c{n}"))
                .unwrap()
                .contains("assumed-role/mfa/")
        );
    }
    assert_eq!(
        (
            terminal.screen().matches("MFA code").count(),
            sandbox.aws.calls("AssumeRole").len()
        ),
        (1, 1)
    );
}

#[test]
fn mfa_with_nobody_to_ask_fails_at_once_until_a_script_gives_the_code() {
    let _transcript = Transcript::start();
    let (sandbox, terminal) = (with_mfa(), Terminal::open());
    let token =
        |more: &str| sandbox.kubemoor(&format!("token --cluster-name prod --profile p {more}"));
    token("").refused(66);
    let unattended =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "spec": {"interactive": false}});
    let hiding_stderr = sandbox.sh("kubemoor token --cluster-name prod --profile p 2>hidden");
    terminal
        .spawn(hiding_stderr.env("KUBERNETES_EXEC_INFO", unattended))
        .finish()
        .exits(66);
    token("--mfa-code SECRET-x").refused(64);
    assert!(sandbox.aws.calls("AssumeRole").is_empty());
    token("--mfa-code 000000").refused(67);
    assert_eq!(
        token("--mfa-code 123456").ok().identity(),
        token("").ok().identity()
    );
}

#[test]
fn an_sso_login_is_refreshed_once_and_a_revoked_one_asks_for_a_login() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::without_keys();
    sandbox.write(
        ".aws/config",
        format!("[profile \"my sso\"]\n{}", setups::sso_profile("")),
    );
    sandbox.sso_login("corp", "sam", -60, true);
    let token = || sandbox.kubemoor("token --cluster-name prod --profile 'my sso'");
    for caller in (0..20).map(|_| token().spawn()).collect::<Vec<_>>() {
        assert_eq!(caller.finish().exits(0).identity(), session("dev", "sam"));
    }
    assert_eq!(
        (
            sandbox.aws.calls("CreateToken").len(),
            sandbox.aws.calls("GetRoleCredentials").len()
        ),
        (1, 1)
    );
    sandbox.aws.fail(
        "GetRoleCredentials",
        1,
        json_error(401, "UnauthorizedException"),
    );
    token().env("KUBEMOOR_REFRESH", 1).refused(66);
}

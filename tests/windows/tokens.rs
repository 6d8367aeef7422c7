//! Tokens, the session cache, and TLS.

use crate::support::{aws::*, *};
use std::time::Duration;

fn as_admin() -> String {
    format!("--role-arn {}", role("admin"))
}

#[test]
fn keys_in_the_environment_or_in_a_profile_give_a_token_that_verifies() {
    let sandbox = Sandbox::new();
    let profile = format!("[bob]\n{}", keys("bob")).replace('\n', "\r\n");
    sandbox.write(".aws/credentials", profile);
    assert_eq!(sandbox.identity(""), user("alice"));
    assert_eq!(sandbox.identity("--profile bob"), user("bob"));
}

#[test]
fn parallel_calls_share_one_cached_session_until_the_cache_is_cleared() {
    let sandbox = Sandbox::new();
    sandbox.aws.state().delays.push(Duration::from_millis(500));
    let call = || sandbox.kubemoor(&format!("token --cluster-name prod {}", as_admin()));
    let callers: Vec<_> = (0..8).map(|_| call().spawn()).collect();
    for caller in callers {
        let identity = caller.finish().exits(0).identity();
        assert_eq!(identity, session("admin", "EKSGetTokenAuth"));
    }
    assert_eq!(sandbox.aws.calls("AssumeRole").len(), 1);

    sandbox.identity(&format!("{} --refresh", as_admin()));
    call().ok();
    assert_eq!(sandbox.aws.calls("AssumeRole").len(), 2);

    sandbox.kubemoor("cache clear").ok();
    call().ok();
    assert_eq!(sandbox.aws.calls("AssumeRole").len(), 3);
}

#[test]
fn tls_trusts_a_named_authority_and_no_stranger() {
    let mut sandbox = Sandbox::new();
    sandbox.aws = Aws::start(pki::SHARED.server(&["127.0.0.1"]));
    sandbox.set("AWS_ENDPOINT_URL", sandbox.aws.url.clone());
    let call = || sandbox.kubemoor(&format!("token --cluster-name prod {}", as_admin()));
    call().fails(71, "certificate");
    let bundle = sandbox.write("our ca.pem", pki::SHARED.pem());
    call().env("AWS_CA_BUNDLE", bundle.display()).ok();
}

#[test]
fn the_bundled_roots_are_trusted_beside_the_systems() {
    let mut sandbox = Sandbox::new();
    sandbox.aws = Aws::start(pki::SHARED.server(&["127.0.0.1"]));
    sandbox.set("AWS_ENDPOINT_URL", sandbox.aws.url.clone());
    let call = || sandbox.kubemoor(&format!("-v token --cluster-name prod {}", as_admin()));
    call().run().exits(71).says("bundled roots");
    // Whoever names their own roots means those alone.
    let roots = sandbox.write("roots.pem", pki::SHARED.pem());
    let with_own_roots = call().env("SSL_CERT_FILE", roots.display());
    with_own_roots.ok().never_says("bundled roots");
}

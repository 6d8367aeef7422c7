//! From an empty HOME to real API servers in two accounts, and the cases in which no login can start.

use crate::{
    clusters::*,
    project::{Module, Project},
    support::{
        browser::Browser, files::SSO_URL, fleet::account, setups::sso_profile, terminal::Terminal,
        *,
    },
};
use std::collections::BTreeSet;

#[test]
fn a_new_laptop_reaches_every_cluster_as_the_right_role_after_two_commands() {
    let mut sandbox = Sandbox::without_keys().with_tools();
    sandbox.variables.remove("AWS_REGION");
    let browser = Browser::install(&mut sandbox);
    let accounts = [
        (account(0), "Reader", "us-east-1", &*PROD),
        (account(1), "Developer", "eu-west-1", &*STAGING),
    ];
    for (id, role, region, cluster) in &accounts {
        let aws = &sandbox.aws;
        aws.assign(id, cluster.name, &[role]);
        aws.add_in(id, region, cluster.name);
        aws.set_in(id, region, cluster.name, "endpoint", json!(cluster.url));
        let authority = json!({"data": base64(cluster.authority.pem())});
        aws.set_in(id, region, cluster.name, "certificateAuthority", authority);
        aws.deny(id, "sa-east-1");
    }
    sandbox.aws.disable_opt_in_regions();
    assert_eq!(sandbox.list("."), [""; 0]);

    let login = format!("login -v --start-url {SSO_URL} --sso-region us-east-1 --sso-session corp");
    let login = sandbox.kubemoor(&login).spawn();
    browser.approve("sam");
    login.finish().exits(0).keeps_secrets();
    let sync = sandbox.kubemoor("config sync -v --sso-session corp --all-regions");
    sync.ok().keeps_secrets();

    assert!(!sandbox.read(".aws/config").contains("profile"));
    assert!(!sandbox.read(".kube/config").contains("SECRET"));
    for (id, role, region, cluster) in &accounts {
        let context = format!("arn:aws:eks:{region}:{id}:cluster/{}", cluster.name);
        let whoami = sandbox.command(&format!(
            "kubectl --context {context} auth whoami -o jsonpath={{.status.userInfo.username}}"
        ));
        let whoami = whoami
            .env("AWS_PROFILE", "absent")
            .env("AWS_ACCESS_KEY_ID", "AKIAALICE");
        let user = whoami
            .env("AWS_SECRET_ACCESS_KEY", aws::secret_of("AKIAALICE"))
            .ok()
            .stdout;
        assert_eq!(user, format!("arn:aws:sts::{id}:assumed-role/{role}/sam"));
    }

    // Our list of regions is built in, so the AWS CLI's data has to agree with it.
    let script =
        "import botocore.session as s; print(*s.get_session().get_available_regions('eks'))";
    let known = sandbox.command("python -c").arg(script).ok().stdout;
    let asked = sandbox.aws.calls("ListClusters").into_iter();
    assert_eq!(
        BTreeSet::from_iter(asked.map(|call| call.region.unwrap())),
        BTreeSet::from_iter(known.split_whitespace().map(str::to_owned))
    );
}

/// A provider gets Terraform's stdin, so on a terminal it tells the plugin that it is interactive.
#[test]
fn terraform_on_a_terminal_starts_no_login() {
    let project = Project::new("terraform", "ci-wrapper", Module::Quick);
    let sandbox = &project.sandbox;
    sandbox.write(".aws/config", format!("[profile dev]\n{}", sso_profile("")));
    // A login would succeed at once.
    sandbox.aws.state().approved_by = Some("sam");
    let plugin = "echo \"$KUBERNETES_EXEC_INFO\" >~/request; exec kubemoor token --cluster-name prod --profile dev";
    sandbox.script("plugin", plugin);
    let main = format!(
        r#"provider "kubernetes" {{
  host     = "{}"
  insecure = true
  exec {{
    api_version = "client.authentication.k8s.io/v1"
    command     = "plugin"
  }}
}}
data "kubernetes_all_namespaces" "all" {{}}
"#,
        PROD.url
    );
    sandbox.write("project/main.tf", main);
    project.init();
    let terminal = Terminal::open();
    terminal.spawn(project.tf("plan")).finish().exits(1);
    terminal.wait_for("exit code 66");
    assert!(sandbox.read("request").contains(r#""interactive":true"#));
    assert_eq!(sandbox.aws.calls("RegisterClient"), []);
}

/// The system chooses the port, so it is busy only if all are. A network namespace has just one here.
#[test]
fn with_no_free_port_the_login_is_kept_and_the_device_code_works() {
    let mut sandbox = Sandbox::with_login().with_tools();
    let browser = Browser::install(&mut sandbox);
    // With the registration of this login, the next needs no connection before it listens.
    let login = sandbox.kubemoor("login --sso-session corp").spawn();
    browser.approve("sam");
    login.finish().exits(0);
    let before = sandbox.files(".aws");
    let hold_the_port = "import os, socket; s = socket.create_server(('127.0.0.1', 40000)); \
        s.set_inheritable(True); os.execvp('kubemoor', ['kubemoor', 'login', '--sso-session', 'corp'])";
    let script = "ip link set lo up && echo 40000 40000 >/proc/sys/net/ipv4/ip_local_port_range && python -c \"$0\"";
    let login = sandbox.command("unshare -n sh -c").arg(script);
    let failure = login.arg(hold_the_port).fails(66, "cannot listen");
    assert_eq!(sandbox.files(".aws"), before);
    let (_, cure) = failure.stderr.split_once("run: ").unwrap();
    sandbox.sh(cure).ok();
}

//! Each command that `doctor` offers is run as it is printed, and then the finding is gone.

use crate::{
    clusters::*,
    support::{aws::*, files::*, setups::sso_profile, *},
    wording::*,
};
use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

const CONFIG: &str = ".kube/config";
const PASTE_INDENT: &str = "      ";

/// The context's name needs quotes, and its namespace must outlast every cure.
fn working() -> Sandbox {
    let sandbox = machine();
    sandbox
        .kubemoor("config add --cluster-name prod --alias 'my prod' --namespace apps")
        .ok();
    sandbox
}

fn edit(sandbox: &Sandbox, change: impl FnOnce(&mut Value)) {
    let mut config = sandbox.config();
    change(&mut config);
    sandbox.write(CONFIG, yaml(&config));
}

fn edited(change: impl FnOnce(&mut Value)) -> Sandbox {
    let sandbox = working();
    edit(&sandbox, change);
    sandbox
}

fn exec(config: &mut Value) -> &mut Value {
    &mut config["users"][0]["user"]["exec"]
}

/// The commands under the first finding that says `finding`, as a script.
#[track_caller]
fn printed_cure(report: &Outcome, finding: &str) -> String {
    let mut paragraphs = report.stdout.split("\n\n");
    let paragraph = paragraphs.find(|paragraph| paragraph.contains(finding));
    let lines = paragraph.unwrap_or_else(|| panic!("{report}")).lines();
    let commands: Vec<_> = lines
        .filter(|line| line.starts_with(PASTE_INDENT))
        .collect();
    assert!(!commands.is_empty(), "{report}");
    format!("set -e\n{}", commands.join("\n"))
}

#[track_caller]
fn apply_cure(sandbox: &Sandbox, finding: &str) {
    let report = sandbox.kubemoor("doctor").run();
    sandbox.sh(&printed_cure(&report, finding)).ok();
}

#[track_caller]
fn is_cured(sandbox: &Sandbox, finding: &str) {
    apply_cure(sandbox, finding);
    sandbox.kubemoor("doctor").ok().without_warning();
    assert_eq!(kubectl_user(sandbox), user("alice"));
}

/// kubectl fails with `symptom` before the cure.
#[track_caller]
fn fails_until_cured(sandbox: &Sandbox, symptom: &str, finding: &str) {
    let kubectl = sandbox.command("kubectl get namespace default").run();
    kubectl.exits(1).says(symptom);
    let says_localhost = sandbox
        .kubemoor("doctor")
        .run()
        .mentions("why you see localhost");
    assert_eq!(says_localhost, symptom == "localhost:8080");
    is_cured(sandbox, finding);
}

#[test]
fn files_that_send_kubectl_to_localhost() {
    let emptied = working();
    emptied.write(CONFIG, "");
    fails_until_cured(&emptied, "localhost:8080", "is empty");
    std::fs::remove_file(emptied.path(CONFIG)).unwrap();
    fails_until_cured(&emptied, "localhost:8080", "does not exist");

    let no_current = edited(|config| config["current-context"] = json!(""));
    fails_until_cured(&no_current, "localhost:8080", "no current context");
    edit(&no_current, |config| {
        config["current-context"] = json!("gone")
    });
    fails_until_cured(&no_current, "context was not found", "no context `gone`");

    let fresh = machine();
    apply_cure(&fresh, "does not exist");
    let report = fresh.kubemoor("doctor --all").ok();
    report.says(NO_FAILURE);
}

#[test]
fn lost_and_torn_files_come_back() {
    let sandbox = working();
    let whole = sandbox.read(CONFIG);
    sandbox.write(CONFIG, &whole[..100]);
    let report = sandbox.kubemoor("doctor").run().exits(72);
    let command = report
        .stdout
        .split('`')
        .find(|part| part.starts_with("kubemoor config restore"));
    sandbox.sh(command.unwrap()).ok();
    assert_eq!(kubectl_user(&sandbox), user("alice"));

    let other = single(
        "other",
        cluster("https://127.0.0.1:1"),
        json!({"token": "t"}),
    );
    sandbox.write(CONFIG, yaml(&other));
    apply_cure(&sandbox, "since kubemoor last wrote it");
    sandbox
        .kubemoor("doctor --context 'my prod'")
        .ok()
        .without_warning();
    assert_eq!(names(&sandbox.config(), "contexts").len(), 2);
}

#[test]
fn permissions_locks_and_dangling_contexts() {
    let sandbox = working();
    sandbox.chmod(CONFIG, 0o644);
    is_cured(&sandbox, "loose permissions");

    let ours = format!("kubemoor-lock 1 {}\n", gethostname::gethostname().display());
    for marker in ["", &ours] {
        let write = || sandbox.command("kubectl config set-context --current --namespace apps2");
        edit(&sandbox, |config| {
            config["contexts"][0]["context"]["namespace"] = json!("apps")
        });
        sandbox.write(".kube/config.lock", marker);
        write().run().exits(1);
        apply_cure(&sandbox, "config.lock");
        write().ok();
    }

    edit(&sandbox, |config| {
        let dangling =
            ["-a", "b c"].map(|name| json!({"name": name, "context": {"cluster": "gone"}}));
        config["contexts"].as_array_mut().unwrap().extend(dangling);
    });
    is_cured(&sandbox, "dangling contexts");
}

#[test]
fn fields_of_the_user_that_kubectl_rejects() {
    let alpha = "client.authentication.k8s.io/v1alpha1";
    let sandbox = edited(|config| exec(config)["apiVersion"] = json!(alpha));
    fails_until_cured(&sandbox, "invalid apiVersion", "v1alpha1 is removed");
    edit(&sandbox, |config| {
        exec(config)["interactiveMode"] = json!("Sometimes")
    });
    fails_until_cured(
        &sandbox,
        "invalid interactiveMode",
        "not one that kubectl knows",
    );
    let sandbox = edited(|config| exec(config)["interactiveMode"] = Value::Null);
    fails_until_cured(&sandbox, "interactiveMode must be", "no interactiveMode");
    edit(&sandbox, |config| {
        config["users"][0]["user"]["auth-provider"] = json!({"name": "oidc"})
    });
    fails_until_cured(
        &sandbox,
        "authProvider cannot",
        "both exec and auth-provider",
    );
    edit(&sandbox, |config| {
        config["users"][0]["user"]["token"] = json!("SECRET-old")
    });
    fails_until_cured(&sandbox, "You must be logged in", "hides the plugin");
    edit(&sandbox, |config| {
        exec(config)["command"] = json!("/gone/kubemoor")
    });
    fails_until_cured(&sandbox, "/gone/kubemoor", "was not found");
}

#[test]
fn an_entry_of_the_aws_cli_is_mended_and_still_runs_the_aws_cli() {
    let sandbox = edited(|config| {
        *exec(config) = json!({
            "apiVersion": "client.authentication.k8s.io/v1alpha1", "command": "aws",
            "args": ["--region", "us-east-1", "eks", "get-token", "--cluster-name", "prod"],
        })
    });
    apply_cure(&sandbox, "v1alpha1 is removed");
    // The AWS CLI only signs here, and would sign for the stand-in's address, which no cluster accepts.
    let whoami = sandbox
        .command("kubectl auth whoami")
        .unset("AWS_ENDPOINT_URL");
    whoami.ok().says(&user("alice"));
    assert_eq!(exec(&mut sandbox.config())["command"], "aws");

    NEW_PROD.register(&sandbox);
    let report = sandbox
        .kubemoor("doctor")
        .run()
        .says("kubemoor in place of `aws`");
    sandbox.sh(&printed_cure(&report, "are stale")).ok();
    assert_eq!(kubectl_user(&sandbox), user("alice"));
}

#[test]
fn settings_that_spoil_the_token_of_the_aws_cli_are_found_and_cured() {
    let sandbox = edited(|config| {
        *exec(config) = json!({
            "apiVersion": "client.authentication.k8s.io/v1beta1", "command": "aws",
            "args": ["--region", "us-east-1", "eks", "get-token", "--cluster-name", "prod"],
        })
    });
    sandbox.write(".aws/config", "[default]\noutput = table\n");
    apply_cure(&sandbox, "which kubectl cannot read");
    // The sandbox overrides every endpoint, and the AWS CLI puts that of STS into its token.
    let report = sandbox.kubemoor("doctor").run().exits(67);
    let report = report.never_says("access entry");
    sandbox.sh(&printed_cure(&report, "is not AWS's STS")).ok();
    assert_eq!(kubectl_user(&sandbox), user("alice"));
}

#[test]
fn stale_entries_are_written_again() {
    let sandbox = edited(|config| exec(config)["args"][2] = json!("staging"));
    fails_until_cured(&sandbox, "You must be logged in", "for another cluster");

    let outgoing = pki::Authority::new().pem();
    edit(&sandbox, |config| {
        config["clusters"][0]["cluster"]["certificate-authority-data"] = json!(base64(&outgoing))
    });
    let during_rotation = outgoing.clone() + &PROD.authority.pem();
    sandbox.aws.add_at("prod", &PROD.url, &during_rotation);
    fails_until_cured(&sandbox, "unknown authority", "in rotation");
    edit(&sandbox, |config| {
        config["clusters"][0]["cluster"]["certificate-authority-data"] = json!(base64(&outgoing))
    });
    PROD.register(&sandbox);
    fails_until_cured(&sandbox, "unknown authority", "CA is stale");

    NEW_PROD.register(&sandbox);
    is_cured(&sandbox, "recreated");
    let config = sandbox.config();
    assert_eq!(config["clusters"][0]["cluster"]["server"], NEW_PROD.url);
    assert_eq!(config["contexts"][0]["context"]["namespace"], "apps");
}

#[test]
fn a_context_of_no_known_account_stays_beside_the_new_one() {
    let sandbox = machine();
    let mut config = PROD.kubeconfig(json!({}));
    *exec(&mut config) = json!({
        "apiVersion": "client.authentication.k8s.io/v1beta1", "command": "kubemoor",
        "args": ["token", "--cluster-name", "prod"],
    });
    sandbox.write(CONFIG, yaml(&config));
    NEW_PROD.register(&sandbox);
    is_cured(&sandbox, "is not that of");
    assert_eq!(sandbox.config()["clusters"][0], config["clusters"][0]);
}

#[test]
fn the_contexts_of_clusters_that_are_gone_are_removed() {
    let sandbox = working();
    sandbox
        .aws
        .add_at("old", "https://127.0.0.1:1", &pki::SHARED.pem());
    let stopped = single(
        "stopped",
        cluster("https://127.0.0.1:1"),
        json!({"token": "t"}),
    );
    sandbox.write("stopped", yaml(&stopped));
    sandbox
        .kubemoor("config import stopped --keep-context")
        .ok();
    sandbox
        .kubemoor("config add --cluster-name old --alias old --keep-context")
        .ok();
    sandbox.aws.state().clusters.remove("old");
    edit(&sandbox, |config| {
        let dangling = json!({"name": "dangling", "context": {"cluster": "gone"}});
        config["contexts"].as_array_mut().unwrap().push(dangling);
    });
    sandbox
        .command("kubectl --context dangling get namespaces")
        .run()
        .says("localhost:8080");

    for finding in ["is not running", "was not found", "is dangling"] {
        let all = sandbox.kubemoor("doctor --all").run();
        let report = sandbox.sh(all.stdout.lines().last().unwrap()).run();
        sandbox.sh(&printed_cure(&report, finding)).ok();
    }
    sandbox.kubemoor("doctor --all").ok().says(NO_FAILURE);
}

#[test]
fn a_login_is_renewed() {
    let mut sandbox = working();
    sandbox.variables.remove("AWS_ACCESS_KEY_ID");
    sandbox.variables.remove("AWS_SECRET_ACCESS_KEY");
    sandbox.write(".aws/config", format!("[default]\n{}", sso_profile("")));
    sandbox.command("kubectl auth whoami").run().exits(1);
    let report = sandbox.kubemoor("doctor").run().exits(66);
    let command = report
        .stdout
        .lines()
        .find_map(|line| line.split_once("run: "));
    sandbox.aws.state().approved_by = Some("sam");
    sandbox.sh(command.unwrap().1).ok();
    sandbox
        .kubemoor("doctor")
        .ok()
        .never_says("Recent failures");
    assert_eq!(kubectl_user(&sandbox), session("dev", "sam"));
}

/// kubectl calls itself interactive during completion too, and runs a plugin that fails several times.
#[test]
fn kubectl_in_a_terminal_logs_in_once_and_its_completion_never_does() {
    let mut sandbox = working();
    sandbox.variables.remove("AWS_ACCESS_KEY_ID");
    sandbox.variables.remove("AWS_SECRET_ACCESS_KEY");
    sandbox.write(".aws/config", format!("[default]\n{}", sso_profile("")));
    let browser = browser::Browser::install(&mut sandbox);
    let in_terminal = |script: &str| {
        let terminal = terminal::Terminal::open();
        (
            terminal.spawn(sandbox.command("bash -c").arg(script)),
            terminal,
        )
    };
    let complete = "source <(kubectl completion bash); words=(kubectl get pods ''); __kubectl_get_completion_results";
    let (completion, _terminal) = in_terminal(complete);
    completion.finish();
    assert!(!sandbox.files(".local/state/kubemoor/failures").is_empty());
    assert!(browser.tabs().is_empty());

    let (kubectl, terminal) = in_terminal("kubectl auth whoami");
    browser.approve("sam");
    kubectl.finish().exits(0);
    terminal.wait_for(&session("dev", "sam"));

    sandbox.kubemoor("logout").ok();
    let (kubectl, _terminal) = in_terminal("kubectl get pods");
    browser.refuse();
    kubectl.finish().exits(1);
    assert_eq!(browser.tabs().len(), 2);
}

/// The real AWS CLI runs the cure. One stand-in is both the EKS that takes the access entry, and the
/// API server that honours it.
#[test]
fn an_access_entry_is_made_with_the_aws_cli() {
    let is_granted = Arc::new(AtomicBool::new(false));
    let granting = is_granted.clone();
    let eks = http::serve(None, move |request| {
        let is_the_entry = request.path == "/clusters/prod/access-entries"
            && request.json()["principalArn"] == user("alice");
        granting.fetch_or(is_the_entry, SeqCst);
        http::Response::json(200, json!({}))
    });
    let server = http::serve(pki::SHARED.server(&["127.0.0.1"]), move |_| {
        let status = if is_granted.load(SeqCst) { 201 } else { 401 };
        http::Response::json(status, json!({"status": {"userInfo": {"username": "me"}}}))
    });
    let sandbox = Sandbox::new().with_tools();
    sandbox.aws.add_at("prod", &server, &pki::SHARED.pem());
    let report = sandbox
        .kubemoor("doctor --cluster-name prod")
        .run()
        .exits(67);
    sandbox
        .sh(&printed_cure(&report, "no access entry"))
        .env("AWS_ENDPOINT_URL_EKS", eks)
        .ok();
    sandbox.kubemoor("doctor --cluster-name prod").ok();
}

#[test]
fn an_outposts_entry_is_made_to_sign_for_the_id() {
    let sandbox = machine();
    // The server takes tokens for `prod`, which here is the cluster's id.
    sandbox.aws.add_at("edge", &PROD.url, &PROD.authority.pem());
    sandbox.kubemoor("config add --cluster-name edge").ok();
    sandbox.aws.state().clusters.remove("prod");
    sandbox.aws.set("edge", "id", json!("prod"));
    let outpost = json!({"outpostArns": ["arn"], "controlPlaneInstanceType": "m5.large"});
    sandbox.aws.set("edge", "outpostConfig", outpost);
    fails_until_cured(&sandbox, "You must be logged in", "wants its id");
}

//! The output that the manual shows is real. Each guide's `console` blocks are run in order, on the
//! machine that its story needs. `KUBEMOOR_UPDATE_MANUAL=1` writes the output into the guide.

mod reference;

use crate::support::{aws::*, files::*, fleet::account, manual::*, *};

const OPENING: &str = "```console\n";

/// What a reader's machine would show in place of what differs from run to run.
fn as_published(sandbox: &Sandbox, output: &str) -> String {
    const HOME: &str = "/home/sam";
    let own = sandbox.home.display().to_string();
    // A table's header is padded to the width of the paths below it.
    let padded = format!("FILE{}", " ".repeat(own.len() - HOME.len()));
    let mut text = output.replace(&own, HOME).replace(&padded, "FILE");
    let is_time = |word: &&str| word.len() == 20 && humantime::parse_rfc3339(word).is_ok();
    for time in output.split_whitespace().filter(is_time) {
        text = text.replace(time, "2026-05-04T09:30:00Z");
    }
    text
}

/// `before` is told each command's position in the page, and does what the prose says has happened.
fn check(name: &str, sandbox: &Sandbox, before: impl Fn(usize, &str)) {
    let written = read_page(name);
    let mut parts = written.split(OPENING);
    let (mut real, mut position) = (parts.next().unwrap().to_owned(), 0);
    for part in parts {
        let (block, after) = part.split_at(part.find("```").unwrap());
        real += OPENING;
        for command in block.lines().filter_map(|line| line.strip_prefix("$ ")) {
            before(position, command);
            position += 1;
            let outcome = sandbox
                .sh(&format!("exec 2>&1; {command}"))
                .run()
                .keeps_secrets();
            real += &format!("$ {command}\n{}", as_published(sandbox, &outcome.stdout));
        }
        real += after;
    }
    assert!(position > 0, "{name} shows no command");
    assert_is_current(name, &real);
}

const FROM_THE_AWS_CLI: &str = "\
clusters:
- name: prod
  cluster: {server: 'https://prod.eks.test'}
contexts:
- {name: prod, context: {cluster: prod, user: prod}}
- {name: audit, context: {cluster: prod, user: audit}}
current-context: prod
users:
- name: audit
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: aws-vault, args: [exec, audit, --, aws, eks, get-token, --cluster-name, prod]}
- name: prod
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: aws # written by update-kubeconfig
      args: [--region, us-east-1, eks, get-token, --cluster-name, prod]
";

#[test]
fn moving_from_the_aws_cli() {
    let sandbox = Sandbox::new();
    sandbox.aws.add("staging");
    sandbox.write(".kube/config", FROM_THE_AWS_CLI);
    check("docs/aws-cli.md", &sandbox, |_, _| ());

    // The guide's ways to get the very file back, and to leave nothing behind.
    sandbox.kubemoor("config restore 1").ok();
    assert_eq!(sandbox.read(".kube/config"), FROM_THE_AWS_CLI);
    let guide = read_page("docs/aws-cli.md");
    let removal = guide.lines().find(|line| line.starts_with("rm -rf"));
    sandbox.sh(removal.unwrap()).ok();
    let mut left = sandbox.files(".").into_iter();
    assert!(left.all(|(name, content)| !(name + &content).contains("kubemoor")));
}

#[test]
fn keeping_a_fleet_in_step() {
    let sandbox = Sandbox::with_teams(2);
    for (team, region, name) in [
        (0, "us-east-1", "prod"),
        (0, "eu-west-1", "trial"),
        (1, "us-east-1", "prod"),
    ] {
        sandbox.aws.add_in(&account(team), region, name);
    }
    let arguments = [
        "kubernetes",
        "cluster",
        "kubeconfig",
        "exec-credential",
        "--version=v1beta1",
        "4f1c",
    ];
    let user = json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "doctl", "args": arguments}});
    sandbox.write(
        "made",
        yaml(&single("do-ams3-lab", cluster("https://lab.test"), user)),
    );
    sandbox.script("doctl", r#"cp made "$KUBECONFIG""#);
    check("docs/fleet.md", &sandbox, |_, _| ());
}

#[test]
fn switching_contexts() {
    let sandbox = Sandbox::new();
    sandbox.aws.add("staging");
    sandbox.kubemoor("config sync --alias '{name}'").ok();
    sandbox.kubemoor("use prod").ok();
    check("docs/switching.md", &sandbox, |_, _| ());
}

#[test]
fn getting_started() {
    let mut sandbox = Sandbox::without_keys();
    sandbox.variables.remove("AWS_REGION");
    sandbox.aws.state().approved_by = Some("sam");
    for (number, name, region) in [(0, "shop", "us-east-1"), (1, "lab", "eu-west-1")] {
        sandbox.aws.assign(&account(number), name, &["Developer"]);
        let cluster = ["prod", "staging"][number];
        sandbox.aws.add_in(&account(number), region, cluster);
    }
    check("docs/getting-started.md", &sandbox, |_, _| ());

    // The README has the same two commands for a new laptop.
    let (guide, readme) = (read_page("docs/getting-started.md"), read_page("README.md"));
    let commands = guide.lines().filter_map(|line| line.strip_prefix("$ "));
    assert!(readme.contains(&Vec::from_iter(commands.take(2)).join("\n")));
}

#[test]
fn protecting_production() {
    let sandbox = Sandbox::new();
    sandbox.aws.add("staging");
    sandbox.kubemoor("config sync --alias '{name}'").ok();
    check("docs/protect.md", &sandbox, |_, _| ());
}

#[test]
fn signing_for_argo_cd() {
    let sandbox = Sandbox::new();
    let guide = read_page("docs/credentials.md");
    let (_, guide) = guide.split_once("## Sign for Argo CD").unwrap();
    let secret = parse(
        guide
            .split("```yaml")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap(),
    );
    let config = parse(secret["stringData"]["config"].as_str().unwrap());
    let arguments = config["execProviderConfig"]["args"]
        .as_array()
        .unwrap()
        .iter();
    let plugin = arguments.fold(sandbox.command("kubemoor"), |run, word| {
        run.arg(word.as_str().unwrap())
    });
    assert_eq!(plugin.ok().identity(), user("alice"));
}

#[test]
fn recovering_a_wrecked_file() {
    let sandbox = Sandbox::new();
    sandbox.aws.add("staging");
    sandbox.write(
        ".kube/config",
        large(3).replace("name: old-", "name: team-"),
    );
    sandbox
        .kubemoor("config add --cluster-name prod --alias prod")
        .ok();
    check("docs/recover.md", &sandbox, |position, _| match position {
        0 => {
            sandbox.write(".kube/config", "");
            let add = "config add --cluster-name staging --alias staging";
            sandbox.kubemoor(add).ok().says("config restore --missing");
        }
        1 => {
            let whole = sandbox.read(".kube/config");
            sandbox.write(".kube/config", &whole[..whole.find("1.eks.test").unwrap()]);
        }
        3 => assert_eq!(
            names(&sandbox.config(), "contexts"),
            ["staging", "team-0", "team-1", "team-2", "prod"]
        ),
        _ => {}
    });
    sandbox.kubemoor("config restore 2").ok();
    assert_eq!(
        names(&sandbox.config(), "contexts"),
        ["team-0", "team-1", "team-2", "prod"]
    );
}

#[test]
fn finding_out_about_credentials() {
    let sandbox = Sandbox::without_keys();
    sandbox.write(".aws/credentials", format!("[ops]\n{}", keys("sam")));
    let admin = format!(
        "role_arn = {}\nsource_profile = ops\nmfa_serial = arn:aws:iam::{ACCOUNT}:mfa/sam",
        role("admin")
    );
    sandbox.write(
        ".aws/config",
        format!(
            "[profile admin]\n{admin}\n[profile dev]\n{}",
            setups::sso_profile("") + "sso_registration_scopes = sso:account:access\n"
        ),
    );
    check("docs/credentials.md", &sandbox, |_, _| ());
}

#[test]
fn logging_in() {
    let sandbox = Sandbox::without_keys();
    sandbox.aws.state().approved_by = Some("sam");
    let portal = format!("--start-url {SSO_URL} --sso-region us-east-1 --sso-session corp");
    sandbox.kubemoor(&format!("login {portal}")).ok();
    let identity = format!("--sso-session corp --sso-account {ACCOUNT} --sso-role dev");
    let add = format!("config add --cluster-name prod --alias prod {identity}");
    sandbox.kubemoor(&add).ok();
    sandbox.kubemoor("logout").ok();
    check("docs/login.md", &sandbox, |_, _| ());
}

/// Links between pages, with their anchors.
#[test]
fn every_link_leads_somewhere() {
    let pages = std::fs::read_dir(page("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|kind| kind == "md"));
    for source in pages.chain(["README.md", "CHANGELOG.md"].map(page)) {
        let page = std::fs::read_to_string(&source).unwrap();
        let text = String::from_iter(page.split("```").step_by(2));
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split_once(')'));
        for (link, _) in links.filter(|(link, _)| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                source.clone()
            } else {
                source.with_file_name(file)
            };
            assert!(target.exists(), "{link} in {}", source.display());
            let slug = |line: &str| {
                let words = line
                    .trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-");
                words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
            };
            let has_anchor = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(
                anchor.is_empty() || has_anchor(),
                "{link} in {}",
                source.display()
            );
        }
    }
}

use super::*;
use crate::{
    support::{aws::*, shell::Shell},
    transcript::*,
};

/// Two contexts that share one user, as the AWS CLI writes them.
fn sharing(command: &str) -> String {
    format!(
        "clusters:
- name: prod
  cluster: {{server: 'https://prod.eks.test'}}
contexts:
- {{name: web, context: {{cluster: prod, user: me, namespace: web}}}}
- {{name: db, context: {{cluster: prod, user: me}}}} # mine
users:
- name: me
  user:
    as: deployer
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: {command}
      args: [--region, us-east-1, eks, get-token, --cluster-name, prod]
"
    )
}

#[test]
fn protecting_a_context_leaves_the_others_that_shared_its_user() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", sharing("aws"));
    sandbox.kubemoor("config protect web").refused(64);
    sandbox.kubemoor("config migrate").ok();
    let before = sandbox.read(".kube/config");
    sandbox.kubemoor("config protect web 'x*'").refused(72);
    sandbox
        .kubemoor("config protect web --dry-run")
        .ok()
        .says("protected")
        .never_says("- ***");
    assert_eq!(sandbox.read(".kube/config"), before);

    sandbox.kubemoor("config protect web").ok();
    assert_eq!(refusing(&sandbox), ["web"]);
    let config = sandbox.config();
    assert_eq!(entry(&config, "user", "web")["as"], "deployer");
    assert_eq!(entry(&config, "context", "web")["namespace"], "web");
    sandbox.kubemoor("config protect web").changes_no_file();

    sandbox.write(".kube/config", &before);
    sandbox.kubemoor("config protect '*'").ok();
    sandbox.kubemoor("unlock web").ok();
    assert_eq!(refusing(&sandbox), ["db"]);
    sandbox.kubemoor("config unprotect '*'").ok();
    assert!(refusing(&sandbox).is_empty());
}

#[test]
fn unprotecting_gives_the_file_back_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.kubemoor(&add("prod")).ok();
    let before = sandbox.read(".kube/config");
    sandbox
        .kubemoor(&format!(
            "config protect prod --viewer-role {}",
            role("viewer")
        ))
        .ok();
    sandbox.kubemoor("config unprotect prod").ok();
    assert_eq!(sandbox.read(".kube/config"), before);
}

#[test]
fn the_protection_and_its_viewer_survive_every_edit_and_reach_no_other_context() {
    let sandbox = Sandbox::new();
    sandbox.kubemoor(&add("prod")).ok();
    sandbox.write("unprotected", sandbox.read(".kube/config"));
    sandbox
        .kubemoor(&format!(
            "config protect prod --viewer-role {}",
            role("viewer")
        ))
        .ok();
    let shell = Shell::open(sandbox.kubemoor("shell prod"));
    let (add_prod, admin) = (add("prod"), role("admin"));
    for (edit, keeps_arguments) in [
        (add("open"), true),
        (add_prod.clone(), true),
        (format!("{add_prod} --protect"), true),
        ("config add --all".to_owned(), true),
        ("config sync --prune".to_owned(), true),
        (
            "config sync --protect 'no*' --command absolute".to_owned(),
            true,
        ),
        ("config import unprotected --overwrite".to_owned(), true),
        ("config import unprotected".to_owned(), true),
        ("config migrate --command absolute".to_owned(), true),
        ("eks update-kubeconfig --name prod".to_owned(), true),
        (
            "eks update-kubeconfig --name prod --alias prod".to_owned(),
            false,
        ),
        (
            "eks update-kubeconfig --name prod --user-alias prod".to_owned(),
            false,
        ),
        (format!("{add_prod} --overwrite --role-arn {admin}"), false),
    ] {
        sandbox.kubemoor(&edit).ok();
        for name in names(&sandbox.config(), "contexts") {
            let expected = match name.as_str() {
                "prod" => session("viewer", "EKSGetTokenAuth"),
                _ => user("alice"),
            };
            assert_eq!(
                client(&sandbox, &name).ok().identity(),
                expected,
                "{name} after {edit}"
            );
        }
        let in_shell = shell.inside.run(client(&sandbox, "prod")).ok().identity();
        assert_eq!(in_shell == user("alice"), keeps_arguments, "after {edit}");
    }
    shell.exit();
}

#[test]
fn an_edit_that_cannot_keep_the_protection_changes_nothing() {
    let _transcript = Transcript::start();
    let sandbox = machine();
    let before = sandbox.read(".kube/config");
    let user_of = |context| {
        entry(&sandbox.config(), "context", context)["user"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let static_user = json!({"token": "SECRET-static"});
    sandbox.write(
        "static",
        yaml(&single(
            "prod",
            cluster("https://prod.eks.test"),
            static_user,
        )),
    );
    for edit in [
        "config import static --overwrite".to_owned(),
        format!(
            "{} --overwrite --user-alias {}",
            add("new"),
            user_of("prod")
        ),
        format!(
            "{} --overwrite --user-alias {}",
            add("prod"),
            user_of("open")
        ),
        format!("{} --protect --user-alias {}", add("new"), user_of("prod")),
        format!(
            "eks update-kubeconfig --name prod --alias new --user-alias {}",
            user_of("prod")
        ),
        "config restore".to_owned(),
    ] {
        sandbox.kubemoor(&edit).refused(64);
        assert_eq!(sandbox.read(".kube/config"), before, "{edit}");
    }
    sandbox.kubemoor("config migrate --undo").ok().recorded();
    assert!(plugin(&sandbox, "open").starts_with("aws "));
    client(&sandbox, "prod").fails_with(67);
}

#[test]
fn restore_brings_the_protection_back_and_gives_it_up_only_when_told_to() {
    let _transcript = Transcript::start();
    let sandbox = machine();
    sandbox.write(".kube/config", "");
    sandbox.kubemoor("config restore").ok();
    assert_eq!(refusing(&sandbox), ["prod"]);
    sandbox.kubemoor("config remove prod").ok();
    sandbox.kubemoor("config restore --missing").ok();
    assert_eq!(refusing(&sandbox), ["prod"]);

    sandbox.kubemoor("config rename prod \"it's live\"").ok();
    let listed = sandbox
        .kubemoor("config restore --list -o json")
        .ok()
        .json();
    let versions = listed["versions"].as_array().unwrap().iter();
    let with_both = versions.filter(|version| version["contexts"] == 2);
    let unprotected = with_both
        .filter_map(|version| version["number"].as_u64())
        .min();
    let refusal = sandbox
        .kubemoor(&format!("config restore {}", unprotected.unwrap()))
        .refused(64);
    let (_, advice) = refusal
        .stderr
        .split_once("give up the protection: ")
        .unwrap();
    sandbox.sh(advice).ok();
    assert_eq!(names(&sandbox.config(), "contexts"), ["open", "prod"]);
    assert!(refusing(&sandbox).is_empty());
}

#[test]
fn an_unlock_does_not_pass_to_a_copy_or_to_a_namesake() {
    let sandbox = machine();
    sandbox.write("exported", sandbox.read(".kube/config"));
    sandbox.kubemoor("unlock prod").ok();
    sandbox.kubemoor("config import exported --alias copy").ok();
    sandbox.kubemoor("config rename prod old").ok();
    sandbox.kubemoor(&format!("{} --protect", add("prod"))).ok();
    assert_eq!(refusing(&sandbox), ["copy", "prod"]);
    client(&sandbox, "prod").fails(67, "kubemoor unlock prod");
    sandbox.kubemoor("lock").ok();
    client(&sandbox, "old").fails(67, "kubemoor unlock old");
}

#[test]
fn sync_protects_by_context_or_cluster_name_and_reports_a_pattern_that_matches_nothing() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.aws.add("staging");
    sandbox
        .kubemoor("config sync --protect prdo")
        .ok()
        .recorded();
    assert!(refusing(&sandbox).is_empty());
    sandbox
        .kubemoor("config sync --protect prod")
        .ok()
        .recorded();
    sandbox
        .kubemoor("config sync --protect prod")
        .changes_no_file();
    sandbox
        .kubemoor("config sync --alias 'eu-{name}' --protect 'eu-s*'")
        .ok();
    assert_eq!(refusing(&sandbox), [arn("prod"), "eu-staging".to_owned()]);
}

#[test]
fn a_context_is_protected_in_the_file_that_holds_it_also_from_inside_a_shell() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    sandbox.write("first", large(1));
    sandbox.write(".kube/config", sharing("kubemoor"));
    let paths = ["first", ".kube/config"].map(|name| sandbox.path(name).display().to_string());
    sandbox.set("KUBECONFIG", paths.join(":"));
    sandbox.kubemoor("config protect '*'").refused(64);
    let shell = Shell::open(sandbox.kubemoor("shell db"));
    shell.kubemoor(&sandbox, "config protect web").ok();
    shell
        .kubemoor(&sandbox, "token --context web")
        .fails_with(67);
    assert_eq!(
        shell.kubemoor(&sandbox, "config current").ok().stdout,
        "db\n"
    );
    shell.exit().without_warning();
    assert_eq!(refusing(&sandbox), ["web"]);
    assert_eq!(sandbox.read("first"), large(1));
}

#[test]
fn the_advice_of_an_edit_works_when_pasted_on_a_named_file() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let (file, name) = ("--kubeconfig 'my file'", "-it's");
    let follow = |outcome: Outcome| {
        let start = outcome.stderr.rfind(": kubemoor config ").unwrap() + 2;
        sandbox
            .sh(outcome.stderr[start..].lines().next().unwrap())
            .ok();
    };
    let token = || sandbox.kubemoor(&format!("token {file} --context={}", quoted(name)));
    sandbox
        .kubemoor(&format!("{} {file} --protect", add("prod")))
        .ok()
        .without_warning();
    let add_twin = format!("{} {file} --keep-context", add(name));
    follow(sandbox.kubemoor(&add_twin).ok().recorded());
    token().fails_with(67);

    let import = format!(
        "config import theirs {file} --overwrite --alias={}",
        quoted(name)
    );
    sandbox.write("theirs", sharing("aws") + "current-context: db\n");
    follow(sandbox.kubemoor(&import).refused(64));
    sandbox.kubemoor(&import).ok();
    let protect = format!("config protect {file} -- {}", quoted(name));
    follow(sandbox.kubemoor(&protect).refused(64));
    token().ok();
    follow(
        sandbox
            .kubemoor(&format!("unlock {file} -- {}", quoted(name)))
            .refused(64),
    );
    token().fails_with(67);
}

#[test]
fn protecting_a_context_warns_once_of_another_way_to_its_cluster() {
    let sandbox = machine();
    sandbox
        .kubemoor("config protect prod")
        .ok()
        .never_says("warning");
    sandbox.kubemoor("config unprotect prod").ok();
    let warned = sandbox.kubemoor("config protect prod").ok();
    let (_, advice) = warned.stderr.split_once("to protect it: ").unwrap();
    sandbox
        .sh(advice.lines().next().unwrap())
        .ok()
        .never_says("warning");
    assert_eq!(refusing(&sandbox), ["open", "prod"]);
}

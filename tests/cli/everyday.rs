//! Switching, renaming and listing, and the flags for desktop apps and for going back.

use crate::{
    support::{aws::*, files::*, terminal::Terminal, *},
    transcript::*,
};

fn with_contexts(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", large(count));
    sandbox
}

fn current(sandbox: &Sandbox) -> String {
    sandbox.kubemoor("config current").ok().stdout
}

#[test]
fn a_dash_goes_back_to_the_previous_context_whoever_left_it() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(3);
    sandbox.kubemoor("config use -").refused(64);
    for command in ["use old-1", "use old-2", "namespace a", "namespace b"] {
        sandbox.kubemoor(&format!("config {command}")).ok();
    }
    for expected in ["old-1\n", "old-2\n", "old-1\n"] {
        sandbox.kubemoor("config use -").ok();
        assert_eq!(current(&sandbox), expected);
    }
    sandbox.kubemoor("config add --cluster-name prod").ok();
    sandbox.kubemoor("config use -").ok();
    assert_eq!(current(&sandbox), "old-1\n");
}

#[test]
fn a_namespace_is_printed_and_set_for_the_current_context_alone() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(2);
    assert_eq!(
        sandbox.kubemoor("config namespace").ok().stdout,
        "default\n"
    );
    sandbox.kubemoor("config namespace 123").ok();
    assert_eq!(sandbox.kubemoor("config namespace").ok().stdout, "123\n");
    let user = format!("    user: {}\n", arn("old-0"));
    assert_eq!(
        sandbox.read(".kube/config"),
        large(2).replace(&user, &format!("{user}    namespace: \"123\"\n"))
    );
    sandbox.kubemoor("config namespace Web_1").refused(64);
    sandbox.kubemoor("config remove old-0").ok();
    sandbox.kubemoor("config namespace web").refused(72);
    sandbox.kubemoor("config current").refused(72);
}

#[test]
fn a_renamed_context_keeps_its_place_and_comments_and_stays_current() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let commented = large(8).replace("  name: old-0\n", "  # ours\n  name: old-0 # first\n");
    sandbox.write(".kube/config", &commented);
    sandbox.kubemoor("config rename old-0 old-1").refused(64);
    sandbox.kubemoor("config rename nowhere new").refused(72);
    sandbox.kubemoor("config rename old-0 no").ok();
    assert_eq!(
        sandbox.read(".kube/config"),
        commented.replace(": old-0", ": \"no\"")
    );
}

#[test]
fn several_contexts_are_removed_together_or_not_at_all() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(3);
    sandbox.kubemoor("config remove old-1 nowhere").refused(72);
    assert_eq!(sandbox.read(".kube/config"), large(3));
    sandbox.kubemoor("config remove old-2 old-1 old-2").ok();
    assert_eq!(sandbox.read(".kube/config"), large(1));
}

#[test]
fn a_mistyped_name_gets_the_nearest_few_and_never_a_match() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(30);
    sandbox
        .kubemoor("config add --cluster-name prod --keep-context")
        .ok();
    for typed in ["prod", "prdo"] {
        sandbox.kubemoor(&format!("config use {typed}")).refused(72);
    }
    sandbox.kubemoor("config use").refused(64);
    assert_eq!(current(&sandbox), "old-0\n");
}

#[test]
fn on_a_terminal_the_list_fits_and_shows_the_profile() {
    let sandbox = Sandbox::new();
    sandbox.write(".aws/credentials", format!("[team-a]\n{}", keys("bob")));
    sandbox
        .kubemoor("config add --cluster-name prod --profile team-a -n web")
        .ok();
    assert_eq!(
        sandbox.kubemoor("config list -o json").ok().json()["contexts"][0]["profile"],
        "team-a"
    );
    for (width, shown) in [
        (120, "prod.eks.test"),
        (72, "111122223333:cluster/prod"),
        (40, "/prod"),
    ] {
        let terminal = Terminal::open();
        terminal
            .spawn(sandbox.sh(&format!(
                "stty cols {width} rows 24; kubemoor config list; echo end"
            )))
            .finish();
        terminal.wait_for("end");
        let screen = terminal.screen();
        assert!(
            screen.contains("web        team-a") && screen.contains(shown),
            "{screen}"
        );
        assert!(
            screen
                .lines()
                .all(|line| console::measure_text_width(line) <= width),
            "{screen}"
        );
    }
}

fn exec(sandbox: &Sandbox, user: &str) -> Value {
    entry(&sandbox.config(), "user", user)["exec"].clone()
}

#[test]
fn an_absolute_command_works_without_path_and_outlasts_a_refresh() {
    let sandbox = with_contexts(1);
    let link = sandbox
        .path("../bin")
        .canonicalize()
        .unwrap()
        .join("kubemoor");
    sandbox.kubemoor("config add --cluster-name prod").ok();
    sandbox.kubemoor("config migrate --command absolute").ok();
    sandbox
        .kubemoor("config add --cluster-name prod")
        .changes_no_file();
    for name in ["prod", "old-0"] {
        assert_eq!(exec(&sandbox, &arn(name))["command"], json!(link));
    }
    sandbox
        .kubemoor("config add --cluster-name prod --command vendor/kubemoor")
        .ok();
    assert_eq!(
        exec(&sandbox, &arn("prod"))["command"],
        json!(sandbox.path("vendor/kubemoor"))
    );
}

#[test]
fn an_entry_can_be_left_to_sign_as_whoever_runs_kubectl() {
    for (flag, variable) in [("--profile p", ""), ("", "p")] {
        let sandbox = Sandbox::without_keys();
        sandbox.write(".aws/credentials", format!("[p]\n{}", keys("bob")));
        let add = sandbox.kubemoor(&format!(
            "config add --cluster-name prod --no-pin-profile {flag}"
        ));
        if variable.is_empty() {
            add
        } else {
            add.env("AWS_PROFILE", variable)
        }
        .ok();
        let exec = exec(&sandbox, &arn("prod"));
        assert_eq!(
            (&exec["args"], &exec["env"]),
            (
                &json!(["token", "--cluster-name", "prod", "--region", "us-east-1"]),
                &Value::Null
            )
        );
    }
}

#[test]
fn undoing_a_migration_keeps_later_edits_and_leaves_what_the_aws_cli_cannot_do() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(2);
    sandbox.write(".aws/credentials", format!("[p]\n{}", keys("bob")));
    let with_role = format!(
        "config add --cluster-name prod --profile p --role-arn {}",
        role("a")
    );
    for command in [
        "config migrate",
        "config rename old-1 new",
        &with_role,
        &format!("{with_role} --alias odd --role-session-name me"),
    ] {
        sandbox.kubemoor(command).ok();
    }
    sandbox.kubemoor("config migrate --undo").ok().recorded();
    assert_eq!(
        names(&sandbox.config(), "contexts"),
        ["old-0", "new", &arn("prod"), "odd"]
    );
    let (old, added) = (exec(&sandbox, &arn("old-1")), exec(&sandbox, &arn("prod")));
    let original = &parse(&large(2))["users"][1]["user"]["exec"];
    assert_eq!(
        (&old["command"], &old["args"], &old["installHint"]),
        (&json!("aws"), &original["args"], &Value::Null)
    );
    let expected = format!(
        "--region us-east-1 eks get-token --cluster-name prod --output json --role-arn {} --profile p",
        role("a")
    );
    assert_eq!(
        added["args"],
        json!(expected.split(' ').collect::<Vec<_>>())
    );
}

#[test]
fn the_man_page_has_the_environment_the_files_and_the_exit_codes() {
    let sandbox = Sandbox::new();
    sandbox.kubemoor("manual .").ok();
    let page = sandbox.read("kubemoor.1");
    for part in [
        ".SH ENVIRONMENT",
        "KUBECONFIG",
        ".SH FILES",
        "config.lock",
        ".SH \"EXIT STATUS\"",
        "\\fB74\\fR",
    ] {
        assert!(page.contains(part), "{part} in {page}");
    }
}

#[test]
fn a_rename_leaves_a_namesake_in_another_file_and_never_switches_to_it() {
    let _transcript = Transcript::start();
    let mut sandbox = Sandbox::new();
    let [mut a, b] =
        ["a", "b"].map(|host| single("default", cluster(&format!("https://{host}")), json!({})));
    (
        a["clusters"][0]["name"],
        a["contexts"][0]["context"]["cluster"],
    ) = (json!("a"), json!("a"));
    sandbox.write("b", yaml(&b));
    sandbox.set("KUBECONFIG", "a:b");
    sandbox.write("a", yaml(&a).replace("current-context: default", ""));
    sandbox
        .kubemoor("config rename --kubeconfig b default beta")
        .refused(64);
    sandbox.write("a", yaml(&a));
    sandbox
        .kubemoor("config rename default alpha")
        .ok()
        .recorded();
    assert_eq!(
        (current(&sandbox), sandbox.read("b")),
        ("alpha\n".to_owned(), yaml(&b))
    );
}

#[test]
fn a_dash_follows_a_rename_of_either_context() {
    for switch in [
        "config use old-1",
        "config add --cluster-name prod --alias new",
    ] {
        let sandbox = with_contexts(2);
        sandbox.kubemoor(switch).ok();
        let now = current(&sandbox);
        for command in [
            "rename old-0 first",
            &format!("rename {now} second"),
            "use -",
        ] {
            sandbox.kubemoor(&format!("config {command}")).ok();
        }
        assert_eq!(current(&sandbox), "first\n");
        sandbox.kubemoor("config use -").ok();
        assert_eq!(current(&sandbox), "second\n");
    }
}

#[test]
fn a_name_is_printed_as_one_line_of_text_in_every_format() {
    let _transcript = Transcript::start();
    let sandbox = with_contexts(2);
    let name = "a\nb\x1b[2J\u{9b}\x7f{namespace}";
    sandbox.kubemoor("config rename old-0").arg(name).ok();
    let shown = r"a\nb\u{1b}[2J\u{9b}\u{7f}{namespace}";
    let output = |arguments: &str| sandbox.kubemoor(arguments).ok().stdout;
    assert_eq!(current(&sandbox), format!("{shown}\n"));
    assert_eq!(
        output("config current --format '[{context}:{namespace}]'"),
        format!("[{shown}:default]\n")
    );
    assert_eq!(output("config list -o name"), format!("{shown}\nold-1\n"));
    let json = sandbox.kubemoor("config list -o json").ok();
    assert!(!json.stdout.contains(|c: char| c.is_control() && c != '\n'));
    assert_eq!(json.json()["contexts"][0]["name"], name);
    sandbox
        .kubemoor("config current --format {user}")
        .refused(64);
}

#[test]
fn a_clusters_name_leads_to_the_context_that_is_named_by_its_arn() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    sandbox.kubemoor("config add --cluster-name prod").ok();
    let last_hint = |typed: &str, before: &str| {
        let refused = sandbox.kubemoor(typed).refused(72);
        refused.stderr.rsplit_once(before).unwrap().1.to_owned()
    };
    let pattern = last_hint("config protect 'prod*'", ", write ");
    sandbox
        .sh(&format!("kubemoor config protect {pattern}"))
        .ok();
    sandbox.sh(&last_hint("use prod", "short name: ")).ok();
    assert_eq!(current(&sandbox), "prod\n");
    sandbox.kubemoor("token --context prod").fails_with(67);
}

#[test]
fn a_habit_from_another_tool_gets_the_command_that_was_meant() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    for typed in [
        "ctx prod",
        "sync",
        "list",
        "config use-context prod",
        "config shell",
        "sso login --profile dev",
        "doctor SECRET-prod",
        "shell prod -- kubectl get pods",
        "shell -- kubectl get pods",
        "run terraform plan",
        "exec prod kubectl get pods",
        "run -- terraform apply --converge",
        "run -- tofu apply --allow-cluster-replacement=SECRET",
    ] {
        sandbox.kubemoor(typed).refused(64);
    }
    for near in ["snapshot", "signal", "user-cred", "manua"] {
        let refused = sandbox.kubemoor(near).refused(64);
        refused
            .never_says("-credential")
            .never_says("sentinel")
            .never_says("'manual'");
    }
}

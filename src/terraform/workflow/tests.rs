//! The workflow as a table: a command, what Terraform would answer, and the calls that must follow.

use super::{scripted::*, *};
use crate::{
    sys::environment::Environment,
    terraform::{
        analysis::{Ambient, permissions::Destroy},
        config::Dialect,
        scene::{self, *},
    },
};
use serde_json::json;

const WIDGET: &str = "kubernetes_manifest.widget";
const JOB: &str = "terraform_data.job";
pub(super) const ACCESS: &str = "aws_eks_access_entry.ci";
const DEFINITION: &str = "kubernetes_manifest.definition";

pub(super) fn usual() -> Scene {
    let manifests = "resource \"kubernetes_manifest\" \"definition\" {}\nresource \"kubernetes_manifest\" \"widget\" {}\n";
    let access =
        "resource \"aws_eks_access_entry\" \"ci\" { cluster_name = aws_eks_cluster.this.id }\n";
    let lookup = "data \"aws_lb\" \"ingress\" {}\n";
    Scene::new(&(provider("host = aws_eks_cluster.this.endpoint") + manifests + access + lookup))
}

fn applied() -> Scene {
    usual().having(CLUSTER).having(CONFIG_MAP)
}

fn replacing() -> Scene {
    applied()
        .replacing(CLUSTER)
        .with("before", json!({"name": "prod", "id": "1"}))
}

fn creating(addresses: &[&str]) -> Scene {
    (addresses.iter()).fold(usual(), |scene, address| {
        scene.planning(address, "create", "")
    })
}

fn probe(host: &str) -> Reply {
    let mut plan = usual();
    let answer = json!({"p0": {"": {"s0": json!(host).to_string()}}});
    plan.json["output_changes"] = json!({"kubemoor_probe": {"after": answer}});
    saves(0, plan)
}

fn no_cluster(plan: Scene) -> Reply {
    fails(
        &error(
            "Failed to construct REST client: no client config",
            DEFINITION,
        ),
        plan,
    )
}

fn no_crd(plan: Scene) -> Reply {
    fails(
        &error("no matches for kind \"Widget\" in group \"a\"", WIDGET),
        plan,
    )
}

/// Before the `--` stand `converge`, `allow`, `source`, `ambient`, `terminal`, `encrypted`, and `no` for
/// the answer to every question.
pub(super) fn options(line: &str) -> Options {
    let (flags, command) = line.split_once("-- ").unwrap();
    let arguments: Vec<_> = command.split(' ').map(Into::into).collect();
    let command_line =
        CommandLine::recognize(Dialect::Terraform, &arguments, &Environment::empty());
    let command_line = command_line.unwrap().unwrap();
    let mut permissions = Permissions::to_replace(&Vec::from_iter(
        flags.contains("allow").then(|| CLUSTER.to_owned()),
    ));
    permissions.destroy = Destroy::asked_for_by(&command_line);
    Options {
        environment: PlanEnvironment {
            ambient: if flags.contains("ambient") {
                Ambient::Variables
            } else {
                Ambient::Nothing
            },
            is_under_converge: flags.contains("converge"),
            is_destroy: command_line.is_destroy(),
            ..usual().environment
        },
        command_line,
        files: usual().sources(),
        files_in_saved_plan: None,
        generated_contexts: scene::source(if flags.contains("source") {
            &["staging"]
        } else {
            &[]
        }),
        permissions,
        has_terminal: flags.contains("terminal"),
        may_run_remotely: false,
        encrypts_state: flags.contains("encrypted"),
        planning_marker: "marker".into(),
    }
}

/// The calls that a command makes, and then its exit code, between spaces.
fn steps(line: &str, replies: Vec<Reply>) -> String {
    let mut terraform = ScriptedTerraform::new(replies, !line.starts_with("no "));
    let code = run(&mut terraform, &options(line)).unwrap_or_else(|error| error.code as u8);
    format!("{} {code}", terraform.finish())
        .trim_start()
        .to_owned()
}

#[track_caller]
fn check(table: Vec<(&str, Vec<Reply>, &str)>) {
    for (line, replies, expected) in table {
        assert_eq!(steps(line, replies), expected, "{line}");
    }
}

pub(super) fn stranded() -> Reply {
    fails(&localhost(), replacing())
}

pub(super) fn cured(code: u8) -> Reply {
    let mut plan = replacing().planning(CONFIG_MAP, "no-op", "");
    plan.json["variables"] =
        json!({"kubemoor_saved": {"value": {"version": 2, "rescued": ["kubernetes"]}}});
    saves(code, plan)
}

pub(super) fn host() -> Reply {
    probe("https://prod.eks.test")
}

#[test]
fn a_plan_is_repeated_only_with_more_help_and_applied_only_with_consent() {
    let new_map = |code| saves(code, creating(&[CONFIG_MAP]));
    let unsaved = || fails(&localhost(), None);
    let with_job = |actions, mut reply: Reply| {
        reply.plan = reply.plan.map(|plan| plan.planning(JOB, actions, ""));
        reply
    };
    let listing_the_directory = |mut reply: Reply| {
        reply.plan = reply
            .plan
            .map(|plan| plan.with("after", json!({"input": "kubemoor_override.tf,main.tf"})));
        reply
    };
    let read_elsewhere = || saves(2, replacing().planning(CONFIG_MAP, "no-op", ""));
    check(vec![
        ("-- plan", vec![new_map(2)], "plan 0"),
        ("-- plan -detailed-exitcode", vec![new_map(2)], "plan 2"),
        (
            "-- plan",
            vec![fails(&error("Invalid reference", CLUSTER), applied())],
            "plan 1",
        ),
        ("-- apply", vec![new_map(2)], "plan ask apply 0"),
        ("no -- apply", vec![new_map(2)], "plan ask 1"),
        ("-- apply", vec![saves(0, usual())], "plan apply 0"),
        (
            "-- plan",
            vec![stranded(), host(), cured(2)],
            "plan refresh-only plan+files 0",
        ),
        (
            "-- plan",
            vec![unsaved(), host(), cured(2)],
            "plan refresh-only plan+files 0",
        ),
        (
            "-- plan",
            vec![stranded(), probe("")],
            "plan refresh-only console 1",
        ),
        (
            "-- plan",
            vec![
                with_job("no-op", stranded()),
                host(),
                with_job("delete create", cured(2)),
                stranded(),
            ],
            "plan refresh-only plan+files plan 1",
        ),
        (
            "-- plan",
            vec![
                with_job("update", stranded()),
                host(),
                with_job("no-op", cured(2)),
            ],
            "plan refresh-only plan+files 0",
        ),
        (
            "-- plan",
            vec![
                with_job("update", stranded()),
                host(),
                listing_the_directory(with_job("update", cured(2))),
                stranded(),
            ],
            "plan refresh-only plan+files plan 1",
        ),
        (
            "-- plan -lock=false",
            vec![stranded(), probe("")],
            "plan refresh-only 1",
        ),
        (
            "-- plan",
            vec![unsaved(), unsaved()],
            "plan refresh-only console version 1",
        ),
        (
            "ambient -- plan",
            vec![read_elsewhere(), host(), cured(2)],
            "plan refresh-only plan+files 0",
        ),
        ("-- plan -refresh=false", vec![read_elsewhere()], "plan 0"),
        (
            "-- apply -auto-approve",
            vec![stranded(), host(), cured(0)],
            "plan refresh-only plan+files 75",
        ),
        (
            "-- apply",
            vec![stranded(), host(), cured(2)],
            "plan refresh-only plan+files 75",
        ),
        (
            "terminal -- apply",
            vec![stranded(), host(), cured(2)],
            "plan refresh-only plan+files ask ask apply 0",
        ),
        (
            "allow -- apply -auto-approve",
            vec![stranded(), host(), cured(0)],
            "plan refresh-only plan+files apply 0",
        ),
        ("-- apply saved", vec![cured(0)], "75"),
        ("allow -- apply saved", vec![cured(0)], "apply 0"),
    ]);
}

#[test]
fn a_rescued_plan_that_fails_and_is_not_saved_is_judged_by_a_narrowed_one() {
    let cycle = || {
        let first = fails(&localhost(), None);
        vec![first, host(), fails(&error("Cycle: a, b", CLUSTER), None)]
    };
    let then = |replies: Vec<Reply>| [cycle(), replies].concat();
    let excluded = "\nError: Moved resource instances excluded by targeting\n\n  -target=\"a.old\"\n  -target=\"module.m[\\\"k\\\"].a.new\"\n";
    let apply = "-- apply -auto-approve";
    check(vec![
        (
            apply,
            then(vec![cured(0)]),
            "plan refresh-only plan+files targeted(1) 75",
        ),
        (
            "-- plan",
            then(vec![cured(0)]),
            "plan refresh-only plan+files targeted(1) 1",
        ),
        (
            "allow -- apply -auto-approve",
            then(vec![cured(0)]),
            "plan refresh-only plan+files targeted(1) 1",
        ),
        (
            apply,
            then(vec![saves(0, applied())]),
            "plan refresh-only plan+files targeted(1) 1",
        ),
        (
            apply,
            then(vec![fails(excluded, None), cured(0)]),
            "plan refresh-only plan+files targeted(1) targeted(3) 75",
        ),
        (
            "-- apply -auto-approve -target=a.b",
            cycle(),
            "plan refresh-only plan+files 1",
        ),
    ]);
}

#[test]
fn whatever_writes_the_state_is_checked_as_an_apply_is() {
    let destroying = || {
        saves(
            0,
            applied()
                .planning(CLUSTER, "delete", "")
                .planning(CONFIG_MAP, "delete", ""),
        )
    };
    let done = || Reply {
        code: 0,
        ..fails("", None)
    };
    let lost = || {
        saves(
            0,
            usual()
                .having(CLUSTER)
                .replacing(CLUSTER)
                .losing(CONFIG_MAP),
        )
    };
    check(vec![
        (
            "-- destroy -auto-approve",
            vec![destroying()],
            "plan apply 0",
        ),
        (
            "-- destroy -auto-approve -target=aws_subnet.a",
            vec![destroying()],
            "plan 75",
        ),
        (
            "-- destroy -auto-approve -target=aws_eks_cluster.this",
            vec![destroying()],
            "plan apply 0",
        ),
        (
            "-- destroy -auto-approve",
            vec![fails(&localhost(), None), stranded(), host(), destroying()],
            "plan trial refresh-only plan+files apply 0",
        ),
        (
            "-- refresh",
            vec![stranded(), host(), cured(0), done()],
            "trial refresh-only trial+files as-typed+files 0",
        ),
        (
            "source -- refresh",
            vec![lost(), probe("")],
            "trial refresh-only console console 76",
        ),
        ("-- import aws_vpc.a 1", vec![done()], "as-typed 0"),
        (
            "-- import kubernetes_config_map_v1.app a/b",
            vec![fails(&localhost(), None), host(), done()],
            "as-typed refresh-only as-typed+files 0",
        ),
    ]);
}

#[test]
fn stages_go_on_while_something_is_only_not_there_yet() {
    let (cluster, definition) = (|| creating(&[CLUSTER]), || creating(&[DEFINITION]));
    let from_nothing = |code| {
        vec![
            no_cluster(cluster()),
            saves(code, cluster()),
            no_crd(definition()),
            saves(code, definition()),
            saves(code, creating(&[WIDGET])),
        ]
    };
    let after_a_crd =
        |rest: Vec<Reply>| [vec![no_crd(definition()), saves(0, definition())], rest].concat();
    let mut and_another = no_crd(definition());
    and_another.errors += &error("Invalid reference", CLUSTER);
    let discovery_failed = |cause: &str| {
        let summary = format!("Failed to determine GroupVersionResource for manifest: {cause}");
        fails(&error(&summary, WIDGET), definition())
    };
    let never_done = (0..=10).flat_map(|number| {
        let plan = creating(&[&format!("aws_vpc.a{number}")]);
        [no_crd(plan.clone()), saves(0, plan)]
    });
    let gone = || fails(&localhost(), usual().having(CONFIG_MAP).losing(CLUSTER));
    let apply = "converge -- apply -auto-approve";
    let replacement = vec![stranded(), host(), cured(0), saves(0, replacing())];
    let mut another = replacing().with("before", json!({"name": "prod", "id": "2"}));
    another = another.planning(CONFIG_MAP, "no-op", "");
    let mut saved_stage = cluster();
    saved_stage.json["variables"] =
        json!({"kubemoor_saved": {"value": {"version": 2, "waiting": [WIDGET]}}});
    check(vec![
        (
            "-- apply -auto-approve",
            vec![no_cluster(cluster())],
            "plan 1",
        ),
        (
            apply,
            from_nothing(0),
            "plan stage(1) apply plan stage(1) apply plan apply 0",
        ),
        (
            "converge -- apply",
            from_nothing(2),
            "plan stage(1) ask apply plan stage(1) ask apply plan ask apply 0",
        ),
        (
            "no converge -- apply",
            from_nothing(2)[..2].to_vec(),
            "plan stage(1) ask 1",
        ),
        (apply, vec![and_another], "plan 1"),
        (
            apply,
            vec![discovery_failed("dial tcp 10.0.0.1:443: i/o timeout")],
            "plan 1",
        ),
        (
            apply,
            vec![discovery_failed("x509: certificate has expired")],
            "plan 1",
        ),
        (apply, vec![no_crd(usual())], "plan 76"),
        (
            apply,
            vec![fails(&no_crd(usual()).errors, None)],
            "plan version 1",
        ),
        (
            "converge -- apply -auto-approve -target=a.b",
            vec![no_crd(definition())],
            "plan 1",
        ),
        (
            apply,
            after_a_crd(vec![no_crd(usual()), saves(0, creating(&[WIDGET]))]),
            "plan stage(1) apply plan wait plan apply 0",
        ),
        (
            apply,
            after_a_crd(vec![no_crd(definition()); 6]),
            "plan stage(1) apply plan wait plan wait plan wait plan wait plan wait plan 76",
        ),
        (
            apply,
            never_done.take(21).collect(),
            &("plan stage(1) apply ".repeat(10) + "plan 76"),
        ),
        (
            apply,
            replacement[..3].to_vec(),
            "plan refresh-only plan+files 75",
        ),
        (
            "allow converge -- apply -auto-approve",
            [replacement.clone(), vec![saves(0, creating(&[CONFIG_MAP]))]].concat(),
            "plan refresh-only plan+files console stage(1) apply plan apply 0",
        ),
        (
            "allow converge -- apply -auto-approve -refresh=false",
            replacement[..3].to_vec(),
            "plan refresh-only plan+files 64",
        ),
        (
            "allow converge -- apply -auto-approve",
            [
                replacement.clone(),
                vec![saves(0, another.clone()), host(), saves(0, another)],
            ]
            .concat(),
            "plan refresh-only plan+files console stage(1) apply plan refresh-only plan+files 75",
        ),
        (
            apply,
            vec![
                gone(),
                saves(0, cluster()),
                saves(0, creating(&[CONFIG_MAP])),
            ],
            "plan stage(1) apply plan apply 0",
        ),
        (
            "converge -- destroy",
            vec![gone(), saves(0, usual())],
            "trial ask remove(1) plan apply 0",
        ),
        ("no converge -- destroy", vec![gone()], "trial ask 1"),
        (
            "converge -- plan -out=saved",
            vec![no_cluster(cluster()), saves(2, cluster())],
            "plan stage(1)+files 0",
        ),
        (
            "converge -- apply saved",
            vec![saves(0, saved_stage.clone())],
            "apply 76",
        ),
        (
            "converge -- apply -auto-approve saved",
            vec![saves(0, saved_stage), saves(0, creating(&[WIDGET]))],
            "apply plan apply 0",
        ),
    ]);
}

#[test]
fn a_stage_holds_what_it_must_and_nothing_that_can_wait() {
    let apply = "converge -- apply -auto-approve";
    let definition = || creating(&[DEFINITION]);
    let staged = |whole: Reply| vec![whole, saves(0, definition()), saves(0, usual())];
    let refused = |words: &str, pending: &str| {
        let plan = applied().planning(CLUSTER, "no-op", "");
        fails(
            &error(words, CONFIG_MAP),
            plan.planning(pending, "create", ""),
        )
    };
    let mut moving = definition().planning("aws_vpc.new", "no-op", "");
    moving.json["resource_changes"][1]["previous_address"] = json!("aws_vpc.old");
    let many: Vec<_> = (0..9000)
        .map(|number| format!("aws_route53_record.r{number:04}"))
        .collect();
    let many: Vec<_> = many.iter().map(String::as_str).collect();
    let that_fit = if cfg!(windows) { 727 } else { 6060 };
    let with_job = || definition().replacing(JOB);
    check(vec![
        (
            apply,
            staged(refused("Unauthorized", ACCESS)),
            "plan stage(1) apply plan apply 0",
        ),
        (
            apply,
            staged(refused("configmaps is forbidden: User \"ci\"", ACCESS)),
            "plan stage(1) apply plan apply 0",
        ),
        (apply, vec![refused("Unauthorized", "aws_vpc.a")], "plan 1"),
        (
            apply,
            staged(no_crd(moving)),
            "plan stage(3) apply plan apply 0",
        ),
        (
            apply,
            vec![no_crd(usual().planning(
                "kubernetes_manifest.old",
                "delete",
                "",
            ))],
            "plan 76",
        ),
        (
            apply,
            staged(no_crd(creating(&many))),
            &format!("plan stage({that_fit}) apply plan apply 0"),
        ),
        (
            "converge -- apply -auto-approve -replace=terraform_data.job",
            vec![no_crd(with_job()), saves(0, with_job()), saves(0, usual())],
            "plan stage(2) apply plan-without-replace apply 0",
        ),
        (
            "converge -- plan -out=saved -replace=terraform_data.job",
            vec![no_crd(definition())],
            "plan 64",
        ),
    ]);
}

#[test]
fn only_what_was_on_a_cluster_that_the_cloud_did_not_find_is_forgotten() {
    let gone = || fails(&localhost(), usual().having(CONFIG_MAP).losing(CLUSTER));
    let denied = || fails(&error("AccessDeniedException", CLUSTER), applied());
    check(vec![
        (
            "converge -- destroy -auto-approve",
            vec![gone(), saves(0, usual())],
            "trial remove(1) plan apply 0",
        ),
        (
            "converge -- destroy -auto-approve",
            vec![denied(), denied(), denied()],
            "trial plan trial 1",
        ),
        ("encrypted converge -- destroy", vec![gone()], "trial 76"),
    ]);

    let either = "host = var.blue ? aws_eks_cluster.blue.endpoint : aws_eks_cluster.this.endpoint";
    let beside_a_live_one = Scene::new(&provider(either))
        .having(CONFIG_MAP)
        .having("aws_eks_cluster.blue")
        .planning("aws_eks_cluster.blue", "update", "")
        .losing(CLUSTER);
    let analysis = beside_a_live_one.plan();
    assert!(recovery::gone_clusters(&analysis.providers[0], &analysis).is_empty());
}

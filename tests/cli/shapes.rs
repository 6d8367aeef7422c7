//! Particular files: those that must work, and those that must be refused untouched.

use crate::{
    support::{files::*, *},
    transcript::*,
};

const ADD: &str = "config add --cluster-name prod";

#[test]
fn every_kind_of_empty_file_is_filled() {
    for empty in [
        "",
        "\n",
        "# note",
        "# note\n",
        "---",
        "---\n",
        "--- # note\n...\n",
        "null\n",
        "~",
        "{}",
        "{}\n",
        "clusters:\nusers: ~\ncontexts: null",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(".kube/config", empty);
        sandbox.kubemoor(ADD).ok();
        assert_eq!(
            names(&sandbox.config(), "users"),
            [arn("prod")],
            "{empty:?}"
        );
        assert_eq!(
            sandbox.read(".kube/config").contains("# note"),
            empty.contains('#')
        );
    }
}

#[test]
fn a_block_scalar_that_ends_the_file_gains_no_line_feed() {
    let sandbox = Sandbox::new();
    for header in ["|", ">", "|+", "|-", "|2", "|+2 # note"] {
        sandbox.write(
            ".kube/config",
            format!("users:\n- name: a\n  user:\n    token: {header}\n      abc"),
        );
        assert_eq!(entry(&sandbox.config(), "user", "a")["token"], "abc");
        sandbox.kubemoor(ADD).ok();
        assert_eq!(
            entry(&sandbox.config(), "user", "a")["token"],
            "abc",
            "{header}"
        );
    }
}

#[test]
fn utf_16_stays_utf_16() {
    let sandbox = Sandbox::new();
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let encode = |text: String| {
            format!("\u{feff}# ☸ 𝄞\n{text}")
                .replace('\n', "\r\n")
                .encode_utf16()
                .flat_map(unit)
                .collect::<Vec<_>>()
        };
        let path = sandbox.write(".kube/config", encode(large(2)));
        sandbox.kubemoor("config use old-1").ok();
        assert!(
            std::fs::read(path).unwrap()
                == encode(large(2).replace("context: old-0", "context: old-1"))
        );
    }
}

#[test]
fn new_entries_take_the_files_indentation_and_json_stays_json() {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", "preferences:\n    colors: true\nclusters:\n    - name: a\n      cluster:\n          server: https://a\n          # proxy-url: x\n");
    sandbox.kubemoor(ADD).ok();
    assert!(sandbox.read(".kube/config").contains(&format!(
        "# proxy-url: x\n    - name: {}\n      cluster:\n          server:",
        arn("prod")
    )));

    sandbox.write(".kube/config", format!("{:#}\n", parse(&large(1))));
    sandbox.kubemoor(ADD).ok();
    let text = sandbox.read(".kube/config");
    assert_eq!(
        format!("{:#}\n", serde_json::from_str::<Value>(&text).unwrap()),
        text
    );
}

#[test]
fn a_merged_or_aliased_value_is_overridden_where_it_is_used() {
    let sandbox = Sandbox::new();
    for body in ["*base", "\n    <<: *base", "{<<: [*base]}"] {
        sandbox.write(".kube/config", format!("clusters:\n- name: a\n  cluster: &base\n    server: https://a\n    proxy-url: http://p\n- name: {}\n  cluster: {body}\n", arn("prod")));
        sandbox.kubemoor(ADD).ok();
        let config = sandbox.config();
        assert_eq!(entry(&config, "cluster", "a")["server"], "https://a");
        let ours = entry(&config, "cluster", &arn("prod"));
        assert_eq!(
            (&ours["server"], &ours["proxy-url"]),
            (&json!("https://prod.eks.test"), &json!("http://p"))
        );
    }
}

#[test]
fn of_two_equal_keys_the_last_is_edited() {
    let sandbox = Sandbox::new();
    sandbox.write(".kube/config", large(3) + "current-context: old-1\n");
    sandbox.kubemoor("config use old-2").ok();
    assert_eq!(
        sandbox.read(".kube/config"),
        large(3) + "current-context: old-2\n"
    );
}

#[test]
fn a_fault_in_another_entry_is_a_warning() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let faulty = "clusters:\n- text\n- name: a\n- name: a\n  cluster: {server: 1}\n";
    sandbox.write(".kube/config", faulty);
    sandbox.kubemoor(ADD).ok().recorded();
    assert!(sandbox.read(".kube/config").starts_with(faulty));
}

#[test]
fn what_cannot_be_edited_safely_is_refused_with_its_line() {
    let _transcript = Transcript::start();
    let name = arn("prod");
    let anchored = format!(
        "clusters:\n- name: {name}\n  cluster: &c {{server: https://SECRET-a}}\n- {{name: b, cluster: *c}}\ncontexts:\n- {{name: x, context: {{cluster: {name}}}}}\n"
    );
    for (content, command) in [
        (anchored.clone().into_bytes(), ADD),
        (anchored.into(), "config remove x"),
        (
            format!("x: &t {{token: SECRET-a}}\nusers:\n- name: {name}\n  user:\n    <<: *t\n")
                .into(),
            ADD,
        ),
        (
            format!("users:\n- name: {name}\n- name: {name}\n").into(),
            ADD,
        ),
        (
            format!("users:\n- name: {name}\n  user: SECRET-a\n").into(),
            ADD,
        ),
        (large(2)[..200].into(), ADD),
        ("kind: Pod\n".into(), ADD),
        ("SECRET-a is just text\n".into(), ADD),
        ("kind: Config\nclusters: SECRET-a\n".into(), ADD),
        ("a: *SECRET-a\n".into(), ADD),
        ("a: &a [*a]\n".into(), ADD),
        (b"a: b\n# caf\xe9\n".into(), ADD),
    ] {
        let sandbox = Sandbox::new();
        let path = sandbox.write(".kube/config", &content);
        sandbox.kubemoor(command).refused(72);
        assert_eq!(std::fs::read(path).unwrap(), content);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn input_past_the_limits_is_refused_within_a_cap_on_memory_and_processor_time() {
    let _transcript = Transcript::start();
    let sandbox = Sandbox::new();
    let capped = |command: &str| {
        sandbox.sh(&format!(
            "ulimit -d 65536; ulimit -t 5; exec kubemoor {command}"
        ))
    };
    let layers = |open: &str, close: &str, count: usize| {
        (1..40)
            .map(|n| {
                format!(
                    "a{n}: &a{n} {open}{}{close}\n",
                    vec![format!("*a{}", n - 1); count].join(",")
                )
            })
            .collect::<String>()
    };
    for content in [
        format!("a0: &a0 lol\n{}", layers("[", "]", 9)),
        format!("a0: &a0 {{k: v}}\n{}", layers("{<<: [", "]}", 9)),
        format!("a0: &a0 x\n{}", layers("[[[[", "]]]]", 1)),
        format!("a: {}", "[".repeat(1_000_000)),
        format!("a:\n{}x", "- ".repeat(200)),
    ] {
        sandbox.write(".kube/config", content);
        capped("config use a").refused(72);
    }
    std::fs::File::create(sandbox.path(".kube/config"))
        .unwrap()
        .set_len(2 << 30)
        .unwrap();
    capped("config use a").refused(72);
    capped("explain .kube/config").refused(64);
}

#[test]
fn what_kubectl_ignores_in_an_entry_is_no_fault() {
    let sandbox = Sandbox::new();
    let cluster = json!({"server": "http://a", "user": 5, "certificate-authority-data": base64(pki::SHARED.pem()), "insecure-skip-tls-verify": true});
    let mut config = single("a", cluster, json!({"token": "t", "namespace": 5}));
    config["users"] =
        json!([config["users"][0], {"name": "b", "user": {"exec": {"args": ["a", null]}}}]);
    sandbox.write(".kube/config", yaml(&config));
    sandbox.kubemoor("config use a").ok().without_warning();
    sandbox.kubemoor("doctor --offline").ok();
}

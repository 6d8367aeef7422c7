//! The real kubectl and AWS CLI, on the same file.

use crate::support::{files::*, shapes::Case, *};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

fn with_contexts(count: usize) -> Sandbox {
    let sandbox = Sandbox::new().with_tools();
    sandbox.write(".kube/config", large(count));
    sandbox
}

/// Runs `config add` again and again for as long as `other` does. Gives how often.
fn beside(sandbox: &Sandbox, other: impl FnOnce() + Send) -> usize {
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(other));
            done.store(true, Relaxed);
            result.unwrap();
        });
        (0..)
            .take_while(|_| !done.load(Relaxed))
            .map(|n| {
                sandbox
                    .kubemoor(&format!(
                        "config add --cluster-name prod --alias ours-{} --namespace n{n}",
                        n % 5
                    ))
                    .ok()
            })
            .count()
    })
}

#[test]
fn no_update_that_kubectl_acknowledged_is_lost() {
    let (sandbox, mut acknowledged) = (with_contexts(20), Vec::new());
    let ours = beside(&sandbox, || {
        for name in (0..30).map(|n| format!("theirs-{n}")) {
            let line = format!("kubectl config set-cluster {name} --server=https://k");
            eventually("kubectl has written", || {
                let outcome = sandbox.command(&line).run();
                // kubectl does not wait for a lock.
                assert!(
                    outcome.code == 0 || outcome.mentions("config.lock"),
                    "{outcome}"
                );
                outcome.code == 0
            });
            acknowledged.push(name);
        }
    });
    let clusters = names(&sandbox.config(), "clusters");
    assert!(
        ours > 30
            && acknowledged.iter().all(|name| clusters.contains(name))
            && clusters.len() >= 50
    );
}

#[test]
fn beside_the_aws_cli_none_of_a_thousand_contexts_is_lost() {
    let sandbox = with_contexts(1000);
    sandbox.aws.add("staging");
    let ours = beside(&sandbox, || {
        (0..2).for_each(|_| {
            drop(
                sandbox
                    .command("aws eks update-kubeconfig --name staging")
                    .ok(),
            )
        })
    });
    let config = sandbox.config();
    for list in ["clusters", "contexts", "users"] {
        assert_eq!(
            names(&config, list)
                .iter()
                .filter(|name| name.contains("old-"))
                .count(),
            1000
        );
    }
    assert!(ours > 2);
}

#[test]
fn kubectl_reads_generated_files_after_our_edits_as_we_meant_them() {
    let sandbox = Sandbox::new().with_tools();
    for seed in 0..60 {
        let mut case = Case::new(seed);
        sandbox.write(".kube/config", &case.text);
        (0..3).for_each(|_| _ = case.edit(&sandbox));
        let seen = sandbox
            .command("kubectl config view --raw -o json")
            .ok()
            .json();
        for list in ["clusters", "contexts", "users"] {
            let mut wanted = case.model[list].as_array().cloned().unwrap_or_default();
            wanted.sort_by_key(|entry| entry["name"].as_str().map(str::to_owned));
            assert_eq!(
                seen[list].as_array().cloned().unwrap_or_default(),
                wanted,
                "seed {seed}"
            );
        }
        assert_eq!(
            seen["current-context"].as_str().unwrap_or(""),
            case.model["current-context"].as_str().unwrap_or("")
        );
    }
}

#[test]
fn kubectl_agrees_on_merge_order_equal_keys_and_encodings() {
    let sandbox = Sandbox::new().with_tools();
    let with_body = |body: &str| {
        format!(
            "x: &a {{server: 'https://a'}}\nz: &b {{server: 'https://b'}}\nclusters:\n- name: {}\n  cluster: {body}\ncontexts:\n- {{name: c, context: {{cluster: {0}}}}}\ncurrent-context: c\n",
            arn("prod")
        )
    };
    let bodies = [
        "{server: 'https://own', <<: *a}",
        "{<<: *a, server: 'https://own'}",
        "{<<: [*a, *b]}",
        "{server: 'https://1', server: 'https://2'}",
    ];
    let utf_16 = format!("\u{feff}{}", with_body("*b"))
        .replace('\n', "\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let tabbed = format!("{:#}", parse(&with_body("*b")))
        .replace("  ", "\t")
        .into_bytes();
    for content in bodies
        .map(|body| with_body(body).into_bytes())
        .into_iter()
        .chain([utf_16, tabbed])
    {
        sandbox.write(".kube/config", content);
        let kubectl = || {
            sandbox
                .command("kubectl config view -o jsonpath={.clusters[0].cluster.server}")
                .ok()
                .stdout
        };
        assert_eq!(
            sandbox.kubemoor("config list --output json").ok().json()["contexts"][0]["server"],
            kubectl()
        );
        sandbox.kubemoor("config add --cluster-name prod").ok();
        assert_eq!(kubectl(), "https://prod.eks.test");
    }
}

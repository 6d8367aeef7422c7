//! Entry points for the fuzz targets under `fuzz/`. Each panics if it finds a fault.

pub use crate::kubeconfig::fuzz::kubeconfig;
use crate::terraform::{self, Consent, Destination, Fallback, hcl::Configuration, plan::Plan};

/// A NUL parts the config file from the credentials file.
pub fn aws_config(data: &[u8]) {
    if let Ok((text, _)) = crate::encoding::decode(data) {
        let (config, credentials) = text.split_once('\0').unwrap_or((&text, ""));
        crate::aws::exercise(config, credentials);
        crate::text::parse_timestamp(config);
    }
}

/// Reads the text in both syntaxes. What is written on one line must stay on one line.
pub fn hcl(data: &[u8]) {
    let Ok((text, _)) = crate::encoding::decode(data) else {
        return;
    };
    for name in ["main.tf", "main.tf.json"] {
        let configuration = Configuration::of_text(name, &text);
        let root = configuration.root();
        let in_providers = root.providers.iter().flat_map(|provider| {
            provider.connection();
            provider.body.expressions()
        });
        for expression in in_providers.chain(root.locals.values()) {
            assert!(!expression.source.contains(['\n', '\r']));
        }
    }
}

pub fn plan(data: &[u8]) {
    if let Ok(plan) = Plan::read(data) {
        let context = |name: &str| Destination {
            context: name.to_owned(),
            server: Some(format!("https://{name}")),
            eks_name: Some(name.to_owned()),
        };
        terraform::explain(&plan, &Consent::default());
        terraform::guard(
            &plan,
            &Consent::default(),
            &Fallback {
                contexts: vec![context("a")],
            },
        );
        terraform::guard(
            &plan,
            &Consent::default(),
            &Fallback {
                contexts: vec![context("a"), context("b")],
            },
        );
    }
}

#[test]
fn no_input_in_the_corpus_finds_a_fault() {
    for (name, target) in [
        ("kubeconfig", kubeconfig as fn(&[u8])),
        ("aws_config", aws_config),
        ("hcl", hcl),
        ("plan", plan),
    ] {
        let inputs = crate::fs::private::list(
            &std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("fuzz/seeds")
                .join(name),
        );
        assert!(!inputs.is_empty(), "no seeds for {name}");
        inputs
            .iter()
            .for_each(|input| target(&std::fs::read(input).unwrap()));
    }
}

use super::*;

fn read(files: &[(&str, &str)], dialect: Dialect) -> Configuration {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    Configuration::read(directory.path(), dialect)
}

fn local(source: &str) -> Expression {
    let text = format!("locals {{\n a = {source}\n}}\n");
    Configuration::of_text("main.tf", &text).root().locals["a"].clone()
}

fn host(configuration: &Configuration) -> &Expression {
    let provider = &configuration.root().providers[0];
    provider.connection().unwrap().get("host").unwrap()
}

#[test]
fn an_expression_is_written_on_one_line() {
    for (source, line) in [
        (
            "{\n a = 1 # one\n \"b\" = [\n2,\n]\n}",
            "{ a = 1, \"b\" = [2] }",
        ),
        ("<<-E\n  a \"${b.c}\"\n  E", r#""a \"${b.c}\"\n""#),
        (r#""$${a} 5%""#, r#""\u0024{a} 5\u0025""#),
        ("(\n!a.b ? -1 : 2 * (3 + 4)\n)", "(!a.b ? -1 : 2 * (3 + 4))"),
        ("p::q::f(a.0.b, c[*].d...)", "p::q::f(a.0.b, c[*].d ...)"),
        (
            r#""%{if a.b~} x%{else}y%{endif}""#,
            r#""%{if a.b~} x%{else}y%{endif}""#,
        ),
    ] {
        assert_eq!(local(source).source, line);
    }
}

#[test]
fn references_end_at_the_first_computed_step_and_leave_out_loop_names() {
    let value = local(r#"[for c in module.eks[var.env].all : "${c.x}${a.b.0.c["k"]}"]"#);
    assert_eq!(
        value.references,
        ["var.env", "module.eks", "a.b[0].c[\"k\"]"]
    );
}

#[test]
fn overrides_replace_arguments_and_whole_blocks() {
    let original = "provider \"kubernetes\" {\n host = \"a\"\n exec {\n command = \"x\"\n }\n}";
    let other = "provider \"kubernetes\" {\n host = \"b\"\n dynamic \"exec\" {\n content {\n args = []\n }\n }\n}";
    let files = [("a_override.tf", other), ("main.tf", original)];
    let configuration = read(&files, Dialect::Terraform);
    assert_eq!(host(&configuration).text(), Some("b"));
    let exec = configuration.root().providers[0]
        .body
        .nested("exec")
        .unwrap();
    assert!(exec.has("args") && !exec.has("command"));
}

#[test]
fn a_tofu_file_hides_its_namesake_from_opentofu_alone() {
    let files = [
        (
            "main.tf",
            "provider \"helm\" {\n kubernetes = { host = \"tf\" }\n}",
        ),
        (
            "main.tofu",
            "\u{feff}provider \"helm\" {\r\n kubernetes {\r\n host = \"tofu\"\r\n }\r\n}\r\n",
        ),
    ];
    for (dialect, expected) in [(Dialect::Terraform, "tf"), (Dialect::OpenTofu, "tofu")] {
        let configuration = read(&files, dialect);
        assert_eq!(configuration.root().providers.len(), 1);
        assert_eq!(host(&configuration).text(), Some(expected));
    }
}

#[test]
fn json_gives_the_same_declarations_with_their_lines() {
    let text = r#"{"terraform": {"backend": {"remote": {}}},
        "provider": {"helm": [{"alias": "eu", "kubernetes": [{
            "host": "https://${module.a.b}"}]}]},
        "resource": {"helm_release": {"app": {"provider": "helm.eu", "depends_on": ["a.b"]}}}}"#;
    let configuration = Configuration::of_text("main.tf.json", text);
    let (root, host) = (configuration.root(), host(&configuration));
    assert_eq!(host.source, r#""https://${module.a.b}""#);
    assert_eq!(host.at.to_string(), "main.tf.json:3");
    assert_eq!(root.backend.as_deref(), Some("remote"));
    assert_eq!(root.resources[0].provider(), root.providers[0].address());
    assert_eq!(root.resources[0].body.depends_on(), ["a.b"]);
}

#[test]
fn a_file_that_cannot_be_read_is_passed_over_without_being_quoted() {
    let deep = format!("a = {}", "[".repeat(100_000));
    let files = [
        ("a.tf", "SECRET = = 1"),
        ("b.tf", &deep),
        ("c.tf", "locals { a = 1 }"),
    ];
    let configuration = read(&files, Dialect::Terraform);
    let reasons: Vec<_> = configuration
        .unread
        .iter()
        .map(|file| &file.reason)
        .collect();
    assert_eq!(
        reasons,
        [
            "line 1 is not HCL that kubemoor understands",
            "line 1 passes the limit of 64 nested levels or 128 operators"
        ]
    );
    assert!(configuration.root().locals.contains_key("a") && !configuration.is_complete());
}

#[test]
fn local_and_installed_modules_are_read_and_a_circle_ends() {
    let files = [
        (
            "main.tf",
            "module \"eks\" { source = \"acme/eks/aws\" }\nmodule \"again\" { source = \"./\" }",
        ),
        (
            ".terraform/modules/modules.json",
            r#"{"Modules": [{"Key": "eks", "Dir": "m"}]}"#,
        ),
        ("m/main.tf", "output \"host\" { value = 1 }"),
    ];
    let configuration = read(&files, Dialect::Terraform);
    assert!(
        configuration
            .module(&["eks"])
            .unwrap()
            .outputs
            .contains_key("host")
    );
    assert!(!configuration.is_complete());
}

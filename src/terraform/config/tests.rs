use super::*;
use crate::sys::environment::Environment;
use std::path::Path;

fn read(files: &[(&str, &str)], dialect: Dialect) -> Configuration {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    read_directory(directory.path(), dialect)
}

fn read_directory(directory: &Path, dialect: Dialect) -> Configuration {
    Configuration::read(&Location::new(directory, &Environment::empty()), dialect)
}

fn unread_names(configuration: &Configuration) -> Vec<&str> {
    let names = configuration.unread.iter();
    let names = names.map(|unread| unread.file.file_name().unwrap().to_str().unwrap());
    names.collect()
}

fn local(source: &str) -> Expression {
    let text = format!("locals {{\n a = {source}\n}}\n");
    Configuration::of_texts(&[("", "main.tf", &text)])
        .root()
        .unwrap()
        .locals["a"]
        .clone()
}

fn settings(configuration: &Configuration) -> &crate::terraform::hcl::Body {
    let body = &configuration.root().unwrap().providers[0].block.body;
    body.nested("kubernetes").unwrap_or(body)
}

fn host(configuration: &Configuration) -> &Expression {
    settings(configuration).get("host").unwrap()
}

#[test]
fn an_expression_keeps_its_meaning_wherever_its_source_is_put() {
    for (written, source) in [
        (
            "{\n a = 1 # one\n \"b\" = [\n2,\n]\n}",
            "{ \"a\" = 1, \"b\" = [2] }",
        ),
        (
            "<<-E\n  a \"${b.c}\"\n  E",
            "(\n<<-E\n  a \"${b.c}\"\n  E\n)",
        ),
        (r#""$${a} 5%""#, r#""$${a} 5%""#),
        ("!a.b ? -1 : 2 * (3 + 4) # so", "!a.b ? -1 : 2 * (3 + 4)"),
        ("a.b == 1 && f(c)[0].d", "a.b == 1 && f(c)[0].d"),
        ("p::q::f(a.0.b, c[*].d...)", "p::q::f(a.0.b, c[*].d...)"),
    ] {
        assert_eq!(local(written).source().unwrap(), source);
    }
}

#[test]
fn references_pass_over_computed_keys_and_leave_out_loop_names() {
    let value = local(
        r#"[for c in module.eks[var.env].all : "${c.x}${a.b.0.c["k"]}%{for d in e.f}${d.g}%{endfor}"]"#,
    );
    let references: Vec<_> = value
        .references()
        .into_iter()
        .map(Address::as_ref)
        .collect();
    assert_eq!(
        references,
        ["var.env", "module.eks.all", "a.b[0].c[\"k\"]", "e.f"]
    );
}

#[test]
fn a_value_is_followed_through_each_and_through_an_iterator() {
    let text = r#"
locals { clusters = { a = { host = x_cluster.a.endpoint, token = x_token.a.id } } }
provider "helm" {
  dynamic "kubernetes" {
    for_each = local.clusters
    content { host = kubernetes.value.host }
  }
}
provider "kubernetes" {
  for_each = local.clusters
  host     = each.value.host
}"#;
    let configuration = Configuration::of_texts(&[("", "main.tf", text)]);
    for declared in configuration.providers() {
        let body = &declared.provider.block.body;
        let origins = declared
            .scope
            .origins(body.nested("kubernetes").unwrap_or(body).get("host"));
        let addresses: Vec<_> = origins
            .iter()
            .filter_map(Origin::address)
            .map(Address::as_ref)
            .collect();
        assert_eq!(addresses, ["x_cluster.a"]);
    }
}

#[test]
fn overrides_replace_arguments_and_whole_blocks() {
    let original = "provider \"kubernetes\" {\n host = \"a\"\n exec {\n command = \"x\"\n }\n}";
    let other = "provider \"kubernetes\" {\n host = \"b\"\n dynamic \"exec\" {\n content {\n args = []\n }\n }\n}";
    let files = [("a_override.tf", other), ("main.tf", original)];
    let configuration = read(&files, Dialect::Terraform);
    assert_eq!(host(&configuration).text(), Some("b"));
    let exec = settings(&configuration).nested("exec").unwrap();
    assert!(exec.get("args").is_some() && !exec.has("command"));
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
        assert_eq!(configuration.providers().count(), 1);
        assert_eq!(host(&configuration).text(), Some(expected));
    }
}

#[test]
fn json_gives_the_same_declarations_with_their_lines() {
    let text = r#"{"terraform": {"backend": {"remote": {}}},
        "provider": {"helm": [{"alias": "eu", "kubernetes": [{
            "host": "https://${module.a.b}"}]}]},
        "resource": {"helm_release": {"app": {"provider": "helm.eu", "depends_on": ["a.b"]}}}}"#;
    let configuration = Configuration::of_texts(&[("", "main.tf.json", text)]);
    let (host, app) = (
        host(&configuration),
        Address::parse("helm_release.app").unwrap(),
    );
    assert_eq!(host.source().unwrap(), r#""https://${module.a.b}""#);
    assert_eq!(host.at.as_ref().unwrap().to_string(), "main.tf.json:3");
    assert_eq!(
        configuration.root().unwrap().backend.as_deref(),
        Some("remote")
    );
    assert_eq!(configuration.provider_of(&app).unwrap(), "helm.eu");
    assert_eq!(
        depends_on(&configuration.resource(&app).unwrap().block)[0].as_ref(),
        "a.b"
    );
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
            "line 1 passes the limit of 128 nested levels"
        ]
    );
    assert!(configuration.root().unwrap().locals.contains_key("a") && configuration.is_partial);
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
            .module(&Address::parse("module.eks").unwrap())
            .unwrap()
            .outputs
            .contains_key("host")
    );
    assert!(configuration.is_partial);
}

#[test]
fn a_module_that_is_not_installed_only_makes_the_configuration_partial() {
    let calls = "module \"a\" { source = \"x/a/aws\" }\nmodule \"b\" { source = \"x/b/aws\" }";
    let manifest = r#"{"Modules": [{"Key": "b", "Dir": "deleted"}]}"#;
    let files = [
        ("main.tf", calls),
        (".terraform/modules/modules.json", manifest),
    ];
    let configuration = read(&files, Dialect::Terraform);
    assert!(configuration.is_partial && configuration.unread.is_empty());
}

#[test]
fn a_module_or_a_file_of_init_that_cannot_be_read_is_listed() {
    let calls = ["missing", "plain-file", "circle"]
        .map(|name| format!("module \"{name}\" {{ source = \"./{name}\" }}\n"));
    let files = [
        ("main.tf", &*calls.concat()),
        ("plain-file", ""),
        ("circle/main.tf", r#"module "a" { source = "..\\circle" }"#),
        (".terraform/modules/modules.json", "{"),
        (".terraform.lock.hcl", "{"),
    ];
    assert_eq!(
        unread_names(&read(&files, Dialect::Terraform)),
        [
            ".terraform.lock.hcl",
            "modules.json",
            "missing",
            "plain-file",
            "circle"
        ]
    );
}

#[test]
fn the_module_that_passes_the_limit_of_calls_is_listed() {
    for (count, expected) in [(2000, &[][..]), (2001, &["m"])] {
        let calls = (0..count).map(|index| format!("module \"m{index}\" {{ source = \"./m\" }}\n"));
        let files = [("main.tf", &*calls.collect::<String>()), ("m/main.tf", "")];
        assert_eq!(unread_names(&read(&files, Dialect::Terraform)), expected);
    }
}

#[test]
fn the_files_that_terraform_ignores_are_no_part_of_the_configuration() {
    let ignored = ["#x.tf#", "x.tf~", ".x.tf", ".#x.tf", "directory.tf/x.tf"];
    let mut files = Vec::from(ignored.map(|name| (name, "not HCL")));
    files.push(("#read.tf", "locals { a = 1 }"));
    let configuration = read(&files, Dialect::Terraform);
    assert!(!configuration.is_partial && configuration.root().unwrap().locals.contains_key("a"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_or_a_comment_need_not_be_utf8_and_what_is_not_a_file_is_listed() {
    use std::{
        ffi::OsStr,
        os::unix::{ffi::OsStrExt, fs::symlink},
    };
    let directory = tempfile::tempdir().unwrap();
    let path = |name: &[u8]| directory.path().join(OsStr::from_bytes(name));
    std::fs::write(path(b"caf\xe9.tf"), b"# caf\xe9\nlocals { a = 1 }").unwrap();
    symlink("nowhere", path(b"dangling.tf")).unwrap();
    symlink(".", path(b"directory.tf")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, path(b"pipe.tf"), 0o600.into()).unwrap();
    let configuration = read_directory(directory.path(), Dialect::Terraform);
    assert!(configuration.root().unwrap().locals.contains_key("a"));
    let expected = ["dangling.tf", "directory.tf", "pipe.tf"];
    assert_eq!(unread_names(&configuration), expected);
}

#[test]
fn variable_files_are_read_in_both_syntaxes() {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("a.tfvars", "a = <<-E\n  E\nb = { k = 1, k = 2 }\n"),
        ("a.tfvars.json", r#"{"a": "${", "b": {"k": 1}}"#),
    ] {
        let file = directory.path().join(name);
        std::fs::write(&file, text).unwrap();
        assert_eq!(names_in_variable_file(&file).unwrap(), ["a", "b"]);
    }
}

#[test]
fn a_saved_plan_is_partial_if_a_file_or_a_module_in_it_cannot_be_read() {
    use std::io::Write;
    for (main, is_partial) in [
        ("locals { a = 1 }", false),
        ("a = = 1", true),
        ("module \"absent\" { source = \"./absent\" }", true),
    ] {
        let plan = tempfile::NamedTempFile::new().unwrap();
        let mut archive = zip::ZipWriter::new(plan.as_file());
        for (name, text) in [
            ("tfconfig/modules.json", r#"[{"Key": "", "Dir": "."}]"#),
            ("tfconfig/m-/main.tf", main),
        ] {
            let options = zip::write::SimpleFileOptions::default();
            archive.start_file(name, options).unwrap();
            archive.write_all(text.as_bytes()).unwrap();
        }
        archive.finish().unwrap();
        let read = Configuration::in_saved_plan(plan.path(), ".".as_ref(), Dialect::Terraform);
        assert_eq!(read.unwrap().is_partial, is_partial, "{main}");
    }
}

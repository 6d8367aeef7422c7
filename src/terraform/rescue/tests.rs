//! The HCL that a rescue writes, byte for byte. The end-to-end tests show that Terraform accepts it.

use super::{files::PhaseTest, *};
use crate::{
    report::diagnostic::Diagnostic,
    sys::environment::Environment,
    terraform::{
        address::Address,
        analysis::PlanAnalysis,
        config::{Configuration, Dialect, Location},
        hcl,
        scene::{self, CLUSTER, Scene},
    },
};
use serde_json::{Map, Value, json};
use std::{fs, path::Path, rc::Rc};

/// Every value from the state contains this text, and no file may.
const FROM_STATE: &str = "from-the-state";
const CLUSTER_FILE: (&str, &str) = ("cluster.tf", r#"resource "aws_eks_cluster" "this" {}"#);
const ROOT_PROVIDER: &str = r#"
provider "kubernetes" {
  host     = aws_eks_cluster.this.endpoint
  insecure = false
  exec {
    command = "kubemoor"
    args    = ["token", "--cluster-name", "prod"]
  }
}"#;
const MODULE_PROVIDER: &str = r#"
variable "host" {}
provider "kubernetes" { host = var.host }"#;

/// A configuration on disk, and a plan that changes its cluster.
struct Project {
    directory: tempfile::TempDir,
    configuration: Configuration,
    analysis: PlanAnalysis,
    state: PulledState,
}

impl Project {
    /// The plan replaces the cluster.
    fn new(files: &[(&str, &str)]) -> Self {
        Self::with_plan(files, Scene::new("").having(CLUSTER).replacing(CLUSTER))
    }

    fn with_plan(files: &[(&str, &str)], scene: Scene) -> Self {
        let directory = tempfile::tempdir().unwrap();
        for (name, text) in files.iter().chain([&CLUSTER_FILE]) {
            let path = directory.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let location = Location::new(directory.path(), &Environment::empty());
        let configuration = Configuration::read(&location, Dialect::OpenTofu);
        assert!(!configuration.is_partial);
        Self {
            analysis: PlanAnalysis::new(Rc::new(scene.read()), &configuration, scene.environment),
            state: PulledState::default(),
            directory,
            configuration,
        }
    }

    fn candidates(&self) -> Vec<ProviderToRescue<'_>> {
        let candidate =
            |provider| ProviderToRescue::new(provider, &self.analysis, &self.configuration);
        let candidates = self.analysis.providers.iter().map(candidate);
        candidates.collect::<Result<_, _>>().unwrap()
    }

    fn refresh_only_files(&self) -> String {
        let files =
            files::for_refresh_only_plan(&self.configuration, &self.candidates(), &self.state);
        self.listing(&files)
    }

    fn rescue_files(&self, phase_test: &PhaseTest) -> String {
        let rescue = |candidate: &ProviderToRescue| {
            let outcome =
                candidate.check_settings(&answer(candidate), EvaluatedBy::RefreshOnlyPlan);
            outcome.unwrap().unwrap()
        };
        let rescued: Vec<_> = self.candidates().iter().map(rescue).collect();
        let files = files::for_rescued_plan(&self.configuration, &rescued, phase_test);
        assert!(files.variable.to_string().contains(FROM_STATE));
        self.listing(&files)
    }

    fn all_files(&self) -> String {
        format!(
            "======== For the refresh-only plan\n{}\n======== For the rescued plan\n{}",
            self.refresh_only_files(),
            self.rescue_files(&PhaseTest::Builtin)
        )
    }

    /// Also checks that each file parses, and holds no value from the state.
    fn listing(&self, files: &Files) -> String {
        let mut listing = String::new();
        for module in &files.modules {
            let directory = module.directory.strip_prefix(self.directory.path());
            let steps = directory.unwrap().iter().filter(|step| *step != ".");
            let prefix: String = steps.map(|step| format!("{}/", step.display())).collect();
            let own = [
                ("kubemoor.tf", &module.declarations),
                ("kubemoor_override.tf", &module.overrides),
            ];
            let copies = module.copies.iter().map(|(name, text)| (&**name, text));
            for (name, text) in own.into_iter().chain(copies) {
                assert_eq!(hcl::parse(name, text).err(), None, "{text}");
                assert!(!text.contains(FROM_STATE), "{text}");
                listing += &format!("---- {prefix}{name}\n{text}");
            }
        }
        format!("{listing}---- The variable\n{}\n", files.variable)
    }
}

/// What the refresh-only plan reports for a provider. It reports null for an ephemeral value.
fn answer(candidate: &ProviderToRescue) -> Value {
    let value = |(number, setting): (usize, &settings::Setting)| {
        let is_ephemeral = setting.value.source().unwrap().contains("ephemeral.");
        let text = json!(format!("{}-{FROM_STATE}", setting.name)).to_string();
        (format!("s{number}"), json!((!is_ephemeral).then_some(text)))
    };
    let values: Map<_, _> = candidate.settings.iter().enumerate().map(value).collect();
    let has_instances = candidate.declared.has_instances();
    json!({ if has_instances { "eu" } else { "" }: values })
}

fn call(name: &str, source: &str, host: &str) -> String {
    format!("module \"{name}\" {{\nsource = \"{source}\"\nhost = {host}\n}}\n")
}

#[test]
fn provider_in_the_root_module() {
    insta::assert_snapshot!(Project::new(&[("main.tf", ROOT_PROVIDER)]).all_files());
}

#[test]
fn marker_file_in_place_of_terraform_applying() {
    let marker = PhaseTest::Marker(Path::new("/run/a \"${b}\"/planning"));
    insta::assert_snapshot!(Project::new(&[("main.tf", ROOT_PROVIDER)]).rescue_files(&marker));
}

#[test]
fn provider_in_a_nested_module() {
    let project = Project::new(&[
        (
            "main.tf",
            &call("outer", "./outer", "aws_eks_cluster.this.endpoint"),
        ),
        ("outer/main.tf", &call("inner", "./inner", "var.host")),
        ("outer/inner/main.tf", MODULE_PROVIDER),
    ]);
    insta::assert_snapshot!(project.all_files());
}

#[test]
fn provider_in_a_module_that_is_called_twice() {
    let calls = ["a", "b"].map(|name| call(name, "./apps", "aws_eks_cluster.this.endpoint"));
    let project = Project::new(&[
        ("main.tf", &calls.concat()),
        ("apps/main.tf", MODULE_PROVIDER),
    ]);
    insta::assert_snapshot!(project.all_files());
}

#[test]
fn helm_with_a_block_and_with_an_object() {
    let providers = r#"
provider "helm" {
  alias = "block"
  debug = var.debug
  kubernetes {
    host     = aws_eks_cluster.this.endpoint
    insecure = false
  }
}
provider "helm" {
  alias      = "object"
  kubernetes = { host = aws_eks_cluster.this.endpoint, exec = { command = "aws", args = [var.name] } }
}"#;
    insta::assert_snapshot!(Project::new(&[("main.tf", providers)]).all_files());
}

#[test]
fn json_syntax_follows_the_locked_version_of_helm() {
    let provider = r#"{"provider": {"helm": {"kubernetes": {
        "host": "${aws_eks_cluster.this.endpoint}", "exec": {"command": "aws", "args": ["a"]}}}}}"#;
    for major in [2, 3] {
        let lock = format!("provider \"hashicorp/helm\" {{ version = \"{major}.0.0\" }}");
        let project = Project::new(&[("main.tf.json", provider), (".terraform.lock.hcl", &lock)]);
        insta::assert_snapshot!(
            format!("json_syntax_with_helm_{major}"),
            project.all_files()
        );
    }
}

#[test]
fn dynamic_block() {
    let provider = r#"
provider "kubernetes" {
  host = aws_eks_cluster.this.endpoint
  dynamic "exec" {
    for_each = [aws_eks_cluster.this.name]
    content {
      command = var.command
      args    = ["token", "--cluster-name", exec.value]
    }
  }
}"#;
    insta::assert_snapshot!(Project::new(&[("main.tf", provider)]).all_files());
}

#[test]
fn provider_with_for_each_in_opentofu() {
    let provider = r#"
provider "kubernetes" {
  alias    = "by_region"
  for_each = var.regions
  host     = aws_eks_cluster.this[each.key].endpoint
}"#;
    insta::assert_snapshot!(Project::new(&[("main.tofu", provider)]).all_files());
}

#[test]
fn ephemeral_setting_keeps_its_own_expression() {
    let provider = r#"
ephemeral "aws_eks_cluster_auth" "this" { name = "prod" }
provider "kubernetes" {
  host  = aws_eks_cluster.this.endpoint
  token = ephemeral.aws_eks_cluster_auth.this.token
}"#;
    insta::assert_snapshot!(Project::new(&[("main.tf", provider)]).all_files());
}

/// The plan deletes the cluster, and a `count` switches off the data source that gives the token.
fn project_with_a_token() -> Project {
    let main = r#"
data "aws_eks_cluster_auth" "this" {
  count = var.enabled ? 1 : 0
  name  = aws_eks_cluster.this[0].name
}
provider "kubernetes" {
  host  = one(aws_eks_cluster.this[*].endpoint)
  token = one(data.aws_eks_cluster_auth.this[*].token)
}"#;
    let attributes =
        json!({"name": format!("name-{FROM_STATE}"), "token": format!("token-{FROM_STATE}")});
    let state = json!({"resources": [{
        "mode": "data", "type": "aws_eks_cluster_auth", "name": "this",
        "instances": [{"index_key": 0, "attributes": attributes}],
    }]});
    let (cluster, reason) = ("aws_eks_cluster.this[0]", "delete_because_count_index");
    let scene = Scene::new("")
        .having(cluster)
        .planning(cluster, "delete", reason);
    Project {
        state: PulledState::parse(state.to_string().as_bytes()),
        ..Project::with_plan(&[("main.tf", main)], scene)
    }
}

#[test]
fn data_source_that_is_switched_off_is_read_again() {
    let files = project_with_a_token().all_files();
    assert!(files.contains("count = try("), "{files}");
    insta::assert_snapshot!(files);
}

/// The plan deletes the cluster in this instance of `module.eks`, and the state has a token's data source.
fn project_that_loses(instance: &str, key: Value, main: &str) -> Project {
    let state = json!({"resources": [
        {"module": instance, "mode": "managed", "type": "aws_eks_cluster", "name": "this", "instances": [{}]},
        {"mode": "data", "type": "aws_eks_cluster_auth", "name": "this", "instances": [{"index_key": key}]},
    ]});
    let cluster = format!("{instance}.aws_eks_cluster.this");
    let scene = Scene::new("").having(&cluster);
    let scene = scene.planning(&cluster, "delete", "delete_because_no_module");
    let module = r#"
resource "aws_eks_cluster" "this" {}
output "host" { value = aws_eks_cluster.this.endpoint }"#;
    Project {
        state: PulledState::parse(state.to_string().as_bytes()),
        ..Project::with_plan(&[("main.tofu", main), ("eks/main.tf", module)], scene)
    }
}

#[test]
fn module_and_data_source_that_are_not_enabled_are_read_again() {
    let main = r#"
module "eks" {
  source = "./eks"
  lifecycle { enabled = false }
}
data "aws_eks_cluster_auth" "this" {
  name       = "module.eks at ${module.eks.host}"
  depends_on = [module.eks]
  lifecycle { enabled = module.eks != null }
}
locals {
  hosts = concat(module.eks[*].host, [var.module.eks], [for module in var.all : module.eks])
  other = try(module.eks_two.host, null)
}
provider "kubernetes" {
  alias = "eks"
  host  = module.eks != null ? module.eks.host : null
  token = try(data.aws_eks_cluster_auth.this.token, null)
}"#;
    let project = project_that_loses("module.eks", Value::Null, main);
    insta::assert_snapshot!(project.refresh_only_files());
}

#[test]
fn module_and_data_source_get_back_a_key_that_their_for_each_lost() {
    let main = r#"
module "eks" {
  source   = "./eks"
  for_each = var.clusters
}
data "aws_eks_cluster_auth" "this" {
  for_each = module.eks
  name     = each.key
}
provider "kubernetes" {
  alias    = "by_name"
  for_each = var.known_clusters
  host     = module.eks[each.key].host
  token    = data.aws_eks_cluster_auth.this[each.key].token
}"#;
    let project = project_that_loses(r#"module.eks["a\"$${b}"]"#, json!("a\"${b}"), main);
    insta::assert_snapshot!(project.refresh_only_files());
}

/// OpenTofu misses an instance of the provider `kubernetes.by_name`.
fn project_without_an_instance(file: &str) -> Project {
    let main = r#"
provider "kubernetes" {
  alias    = "by_name"
  for_each = {
    us = 1
  } # The rest of the file stays.
  host = aws_eks_cluster.this[each.key].endpoint
}
provider "helm" {
  alias      = "by_name"
  for_each   = var.clusters
  kubernetes = { host = aws_eks_cluster.this[each.value.name].endpoint }
}
locals { names = fileset(path.module, "*.tofu") }"#;
    let mut scene = Scene::usual().failed();
    let error =
        "Error: Provider instance not present\n\nRe-add the for_each element to destroy it\n";
    scene.environment.failures = scene::log(error).plan.failures.clone();
    let objects = ["by_name[\"eu\"]", "other[\"other\"]"].map(
        |instance| json!({"provider": format!("provider[\"a/hashicorp/kubernetes\"].{instance}")}),
    );
    let state = json!({"resources": [{"instances": objects}]});
    Project {
        state: PulledState::parse(state.to_string().as_bytes()),
        ..Project::with_plan(&[(file, main)], scene)
    }
}

#[test]
fn providers_get_back_a_key_through_a_copy_of_their_file() {
    insta::assert_snapshot!(project_without_an_instance("main.tf").all_files());
}

#[test]
fn no_key_comes_back_if_the_file_cannot_be_hidden_or_has_changed() {
    for (file, addition) in [("main.tofu", ""), ("main.tf", "\n")] {
        let project = project_without_an_instance(file);
        let path = project.directory.path().join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap() + addition).unwrap();
        let Project {
            analysis,
            configuration,
            ..
        } = &project;
        let candidate = ProviderToRescue::new(&analysis.providers[0], analysis, configuration);
        assert_eq!(candidate.err(), Some(Obstacle::RemovedInstance));
    }
}

#[test]
fn enabled_is_an_input_of_a_data_source_as_count_is() {
    let json =
        r#"{"data": {"a": {"b": {"lifecycle": {"enabled": "${aws_eks_cluster.this != null}"}}}}}"#;
    let native = "data \"a\" \"b\" {\nlifecycle { enabled = aws_eks_cluster.this != null }\n}\n";
    for (name, text) in [("main.tf.json", json), ("main.tf", native)] {
        let configuration = Configuration::of_texts(&[("", name, text)]);
        let origins = configuration.origins_of_inputs(&Address::parse("data.a.b").unwrap());
        assert!(origins.iter().any(|origin| origin.is_cluster()), "{name}");
    }
}

#[test]
fn token_is_renewed_through_a_copy_of_its_data_source() {
    let project = project_with_a_token();
    let candidate = &project.candidates()[0];
    let old = answer(candidate);
    let copies = TokenSources::of(candidate, &old, &project.configuration, &project.state).unwrap();
    insta::assert_snapshot!(project.listing(&copies.files(&project.configuration)));
    let output = json!({"kubemoor_copy_0": r#"{"token": "new"}"#});
    assert_eq!(copies.renew(&old, &output).unwrap()[""]["s1"], "\"new\"");
}

#[test]
fn fileset_does_not_see_the_added_files() {
    let listing = r#"
locals { names = fileset(path.module, "*") }
output "names" { value = fileset(path.module, "*.tf") }
resource "a" "b" {
  name = 1
  part "one" { c = 2 }
  part "two" { c = { d = fileset(".", "*") } }
}"#;
    let project = Project::new(&[("main.tf", ROOT_PROVIDER), ("my_kubemoor.tf", listing)]);
    insta::assert_snapshot!(project.rescue_files(&PhaseTest::Builtin));
}

#[test]
fn each_obstacle_says_why_and_what_to_do() {
    let analysis = Scene::usual().replacing(CLUSTER).plan();
    let address = |text| Address::parse(text).unwrap();
    let error = || Some("Error: no valid credential sources found".to_owned());
    let obstacles = [
        Obstacle::NothingToRestore,
        Obstacle::UnreadBlock,
        Obstacle::RemovedInstance,
        Obstacle::NoHostInState(None),
        Obstacle::NoHostInState(error()),
        Obstacle::MayNameAnotherCluster(address("data.aws_eks_cluster.this")),
        Obstacle::TokenForNewName(address("data.aws_eks_cluster_auth.this")),
        Obstacle::ExpiredToken(None),
        Obstacle::ExpiredToken(error()),
        Obstacle::Unwritable("Permission denied".to_owned()),
        Obstacle::SideEffect(address("data.archive_file.sources")),
    ];
    let [plain, others @ ..] =
        obstacles.map(|obstacle| obstacle.diagnostic(&analysis, &analysis.providers[0]));
    // Each message starts and ends with the cause of the missing host, which `findings` words.
    let own_words = |found: Diagnostic| {
        let cures = &found.cures[..found.cures.len() - plain.cures.len()];
        let cures = cures.iter().map(|cure| match cure.to_string() {
            text if text.contains("--cluster-name prod") => {
                "  cure: [run with --cluster-name]\n".to_owned()
            }
            text => format!("  cure: {text}\n"),
        });
        found.details[plain.details.len()..].join("\n") + "\n" + &cures.collect::<String>()
    };
    insta::assert_snapshot!(others.map(own_words).join("\n"));
}

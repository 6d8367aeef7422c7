//! The stack of `main.tf` on a scratch machine, and what the servers saw of it.

use super::{
    eks::{Eks, api_server},
    provider,
};
use crate::{cures::lab::pasted_from, project::Project, rescue::*, support::*};
use std::sync::Arc;

const MAIN: &str = include_str!("main.tf");

pub struct Stack {
    pub project: Project,
    pub eks: Arc<Eks>,
    pub deployer: String,
    /// Each workload but aws-auth, as `RESOURCE/NAME`.
    pub workloads: [String; 3],
}

impl Stack {
    /// Initialised, with an IAM user of its own. Nothing is applied.
    pub fn new() -> Self {
        Self::of(Engine::Terraform, MAIN)
    }

    /// The same infrastructure, with this HCL for the kubernetes provider, and only the config map `a` on
    /// the cluster. Its commands are much cheaper.
    pub fn small(engine: Engine, provider: &str) -> Self {
        let (infrastructure, _) = MAIN.split_once("provider \"kubernetes\"").unwrap();
        Self::of(
            engine,
            &[infrastructure, provider, &config_map("a", "")].concat(),
        )
    }

    fn of(engine: Engine, main: &str) -> Self {
        let mut project = written(engine, Providers::New, main);
        let (app, sandbox) = (&project.app, &mut project.sandbox);
        let user = app.replace("app-", "deployer");
        let deployer = aws::user(&user);
        let eks = Arc::new(Eks::new(deployer.clone(), sandbox.aws.clone()));
        sandbox.use_keys(&user);
        sandbox.set("TF_VAR_deployer", &deployer);
        sandbox.set("TF_REATTACH_PROVIDERS", provider::serve(eks.clone()));
        sandbox.write("eks/main.tf", include_str!("module.tf"));
        sandbox.write("project/terraform.tfvars.json", "{}");
        let workloads = [
            format!("configmaps/{app}-chart"),
            format!("customresourcedefinitions/widgets.{app}.example.com"),
            format!("widgets.{app}.example.com/first"),
        ];
        project.tf("init").ok();
        Self {
            project,
            eks,
            deployer,
            workloads,
        }
    }

    /// Applies everything but the workloads, without kubemoor.
    pub fn apply_infrastructure(&self) {
        let targets = "-target=module.eks -target=aws_eks_access_policy_association.deployer";
        let apply = format!("apply -auto-approve {targets}");
        self.project.tf(&apply).ok();
    }

    /// Applies the workloads without kubemoor, once the deployer has access.
    pub fn apply_workloads(&self) {
        eventually("the deployer has access", || self.knock().code == 0);
        let definition = "apply -auto-approve -target=kubernetes_manifest.definition";
        self.project.tf(definition).ok();
        self.project.tf("apply -auto-approve").ok();
    }

    /// A request to `prod` as the deployer.
    pub fn knock(&self) -> Outcome {
        std::thread::sleep(std::time::Duration::from_millis(700));
        let exec = json!({"exec": {
            "apiVersion": "client.authentication.k8s.io/v1beta1",
            "command": "kubemoor",
            "args": ["token", "--cluster-name", "prod"],
        }});
        let config = api_server("prod").kubeconfig(exec).to_string();
        self.project.sandbox.write("deployer.json", config);
        let line = "kubectl --kubeconfig deployer.json get --raw /api/v1/namespaces/default";
        self.project.sandbox.command(line).run()
    }

    /// While the widget has a finalizer, its deletion does not end. The deletion of a service waits
    /// in this way for its load balancer.
    pub fn set_finalizers(&self, finalizers: &[&str]) {
        let patch = json!({"metadata": {"finalizers": finalizers}});
        let line = format!("patch {} --type=merge -p", self.workloads[2]);
        let kubectl = api_server("prod").kubectl(&line);
        kubectl.arg(&patch.to_string()).ok();
    }

    /// Runs the command that a report prints under the cure with these words, and approves its plans.
    #[track_caller]
    pub fn paste(&self, report: &str, words: &str) -> Run {
        let command = pasted_from(report, words);
        self.project
            .sandbox
            .sh(&format!("cd project && {command} -auto-approve"))
    }

    /// What `explain` says of the log of a command that has failed.
    #[track_caller]
    pub fn explain(&self, failed: Outcome) -> String {
        let log = failed.stdout + &failed.stderr;
        self.project.sandbox.write("failed.log", log);
        let report = self.project.command("kubemoor explain ../failed.log").run();
        assert!([75, 76].contains(&report.code), "{report}");
        report.stdout
    }

    /// Whether the cluster has each of the workloads.
    pub fn found_on(&self, cluster: &str) -> [bool; 3] {
        let has = |workload: &String| api_server(cluster).has(workload);
        self.workloads.each_ref().map(has)
    }

    /// The changes in EKS, and the deployer's changes on these clusters, in order.
    pub fn timeline(&self, clusters: &[&str]) -> Timeline {
        let mut events = self.eks.state().events.clone();
        for cluster in clusters {
            for record in api_server(cluster).audit_log(&self.deployer) {
                let text = |pointer| record.pointer(pointer).and_then(Value::as_str);
                let is_applied = record["responseStatus"]["code"].as_u64() < Some(300)
                    && !text("/requestURI").unwrap().contains("dryRun");
                if !is_applied {
                    continue;
                }
                let [verb, resource, name] = ["/verb", "/objectRef/resource", "/objectRef/name"]
                    .map(|pointer| text(pointer).unwrap_or_default());
                let group = text("/objectRef/apiGroup").filter(|_| resource == "widgets");
                let group = group.map(|group| format!(".{group}")).unwrap_or_default();
                let verb = if verb == "delete" { verb } else { "write" };
                let time = humantime::parse_rfc3339(text("/requestReceivedTimestamp").unwrap());
                let event = format!("{cluster}: {verb} {resource}{group}/{name}");
                events.push((time.unwrap(), event));
            }
        }
        events.sort();
        Timeline(events.into_iter().map(|(_, event)| event).collect())
    }

    #[track_caller]
    pub fn assert_destroyed(&self) {
        assert_eq!(self.eks.state().resources, [].into());
        assert_eq!(self.project.tf("state list").ok().stdout, "");
        assert_nothing_is_left(&self.project);
    }
}

#[derive(Debug)]
pub struct Timeline(pub Vec<String>);

impl Timeline {
    /// Both happened, and every event that starts with `earlier` came before every one that starts
    /// with `later`.
    #[track_caller]
    pub fn assert_order(&self, earlier: &str, later: &str) {
        let last = self.0.iter().rposition(|event| event.starts_with(earlier));
        let first = self.0.iter().position(|event| event.starts_with(later));
        assert!(
            last.is_some() && last < first,
            "expected {earlier:?} before {later:?} in {self:#?}"
        );
    }

    pub fn has(&self, start: &str) -> bool {
        self.0.iter().any(|event| event.starts_with(start))
    }
}

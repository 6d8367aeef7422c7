//! Step 2: the context's user entry.

use super::{
    aws_cli,
    step::StepReport,
    subject::{Inquiry, Subject},
    terraform::is_terraform_directory,
};
use crate::{
    aws::target::Target,
    eks::{
        client,
        plugin::NAME,
        protection::{Gate, Protection},
        recognise::{self, Recognition, TokenProgram, recognise},
    },
    kubeconfig::{
        kuberc::Kuberc,
        model::{Exec, User},
    },
    kubernetes::exec::{INTERACTIVE_MODES, V1, V1_BETA},
    report::{
        Code,
        diagnostic::{Cure, Diagnostic},
        text::name_list,
    },
    sys::{
        environment::Environment,
        process::paste::{operand, shell_word},
    },
};

/// Where the later steps get a credential.
pub enum CredentialOrigin {
    Nothing,
    /// The context is protected, and this process has no permission to use it.
    Locked,
    /// From the entry itself, or from another cloud's plugin.
    AsWritten,
    Eks(Box<EksSigner>),
}

pub struct EksSigner {
    pub target: Target,
    pub program: TokenProgram,
    /// With the entry's own variables.
    pub environment: Environment,
    /// `doctor` signs the token itself, as the program is kubemoor or cannot be run.
    pub signs_in_process: bool,
}

impl CredentialOrigin {
    pub fn for_target(target: &Target, environment: &Environment) -> Self {
        Self::Eks(Box::new(EksSigner {
            target: target.clone(),
            program: TokenProgram::Kubemoor,
            environment: environment.clone(),
            signs_in_process: true,
        }))
    }
}

pub fn check(subject: &Subject, inquiry: &Inquiry) -> (StepReport, CredentialOrigin) {
    let mut step = StepReport::default();
    let plan = match subject.bodies.user().exec() {
        Some(exec) => check_plugin(&mut step, subject, exec, inquiry),
        None => check_static(&mut step, subject),
    };
    (step, plan)
}

fn check_static(step: &mut StepReport, subject: &Subject) -> CredentialOrigin {
    let user = subject.bodies.user();
    step.fact(format!(
        "user `{}` has static credentials: {}",
        subject.user_name(),
        name_list(user.static_credential_keys())
    ));
    if !user.has_static_credentials() {
        step.warn(
            "the context has no credentials at all",
            "get a new kubeconfig entry from the cluster's provider or administrator",
        );
    }
    step.note_all(removed_auth_provider(user));
    if user.has_password() {
        step.warn(
            "the user has a password, which API servers have not taken since 1.19",
            "unless a proxy checks it, fetch the entry again",
        );
    }
    match step.attempt(client::static_credential(user)) {
        Some(_) => CredentialOrigin::AsWritten,
        None => CredentialOrigin::Nothing,
    }
}

fn removed_auth_provider(user: User) -> Option<Diagnostic> {
    let provider = user.auth_provider_name()?;
    let advice = match provider {
        "gcp" => "install gke-gcloud-auth-plugin, and fetch the entry again",
        "azure" => "install Azure's kubelogin, and convert the entry with its `convert-kubeconfig`",
        _ => return None,
    };
    let headline = format!("kubectl 1.26 removed the auth-provider `{provider}`");
    Some(Diagnostic::problem(Code::Kubeconfig, headline).advise(advice))
}

fn check_plugin(
    step: &mut StepReport,
    subject: &Subject,
    exec: Exec,
    inquiry: &Inquiry,
) -> CredentialOrigin {
    let environment = &inquiry.environment;
    let written = exec.command().unwrap_or_default();
    let found = environment.find_program(written);
    // A whole command line in `command` is a common mistake, and its arguments may be secret.
    let command = match found {
        Some(_) => written,
        None => written.split_whitespace().next().unwrap_or_default(),
    };
    step.fact(format!("user `{}` runs `{command}`", subject.user_name()));

    step.note_all(rejected_settings(subject, exec, is_terraform_directory()));
    if found.is_none() {
        step.note(missing_command(subject, exec, command, environment));
    }
    step.note_all(Kuberc::of(environment).check(command, environment));
    step.note_all(aws_cli::unreadable_output(subject, exec, inquiry));
    let is_runnable = step.code().is_none();
    if subject.bodies.user().bypasses_exec() {
        step.note(hidden_plugin(subject));
        return CredentialOrigin::AsWritten;
    }

    let is_ours = recognise::program(exec) == Some(TokenProgram::Kubemoor);
    if let Some(locked) = locked_context(subject, environment) {
        step.note(locked);
        return CredentialOrigin::Locked;
    }
    match recognise(exec, inquiry.parse) {
        Recognition::Eks(entry) => CredentialOrigin::Eks(Box::new(EksSigner {
            signs_in_process: is_ours || !is_runnable,
            program: entry.program,
            target: entry.target,
            environment: environment.clone().with(exec.variables()),
        })),
        Recognition::Unclear(reason) if is_ours => {
            step.note(rejected_arguments(subject, &reason));
            CredentialOrigin::Nothing
        }
        _ if is_runnable => CredentialOrigin::AsWritten,
        _ => CredentialOrigin::Nothing,
    }
}

/// A viewer is not checked in the context's place, because the later steps' cures would then grant
/// the viewer access, or write it into the entry.
fn locked_context(subject: &Subject, environment: &Environment) -> Option<Diagnostic> {
    let gate = Gate {
        protection: Protection::of_user(subject.bodies.user())?,
        other_files: Vec::new(),
    };
    let headline = match gate.protection.viewer {
        Some(_) => "the context is protected, so clients sign as its viewer",
        None => "the context is protected, so clients get no token",
    };
    let unlock = subject.command("kubemoor unlock --for 2m");
    (!gate.is_open(environment)).then(|| {
        Diagnostic::warning(headline).cure(Cure::guided(
            "to check its identity and its cluster, unlock it and run doctor again",
            format!("{unlock} {}", operand(&subject.name)),
        ))
    })
}

/// The cures change one field with kubectl, so that the entry keeps its program, whichever that is.
fn rejected_settings(subject: &Subject, exec: Exec, is_beside_terraform: bool) -> Vec<Diagnostic> {
    let rejected = |headline: &str| Diagnostic::problem(Code::Kubeconfig, headline);
    let set = |purpose: &str, setting: &str| {
        let command = subject.command("kubectl config set-credentials");
        let user = operand(subject.user_name());
        Cure::command(purpose, format!("{command} {setting} {user}"))
    };
    let set_mode = || {
        set(
            "set interactiveMode to IfAvailable",
            "--exec-interactive-mode=IfAvailable",
        )
    };

    let mut diagnostics = Vec::new();
    if !matches!(exec.api_version(), Some(V1 | V1_BETA)) {
        let version = exec
            .api_version()
            .and_then(|version| version.strip_prefix("client.authentication.k8s.io/"))
            .unwrap_or("given");
        let headline = format!("the exec API version {version} is removed or unknown");
        let setting = format!("--exec-api-version={V1_BETA}");
        diagnostics.push(rejected(&headline).cure(set("set it to v1beta1", &setting)));
    }
    match exec.interactive_mode() {
        None if exec.api_version() == Some(V1) => {
            let mut diagnostic = rejected("the exec entry is v1 and has no interactiveMode")
                .detail("kubectl rejects such an entry");
            if is_beside_terraform {
                diagnostic = diagnostic
                    .detail("this is why you see localhost: Terraform then ignores the file");
            }
            diagnostics.push(diagnostic.cure(set_mode()));
        }
        Some(mode) if !INTERACTIVE_MODES.contains(&mode) => diagnostics.push(
            rejected("the exec entry's interactiveMode is not one that kubectl knows")
                .cure(set_mode()),
        ),
        _ => {}
    }
    if subject.bodies.user().has_auth_provider() {
        diagnostics.push(
            rejected("the user has both exec and auth-provider, which kubectl rejects")
                .cure(unset(subject, "remove auth-provider", &["auth-provider"])),
        );
    }
    diagnostics
}

fn unset(subject: &Subject, purpose: &str, keys: &[&str]) -> Cure {
    let command = subject.command("kubectl config unset");
    let unset_one = |key: &&str| {
        let property = format!("users.{}.{key}", subject.user_name());
        format!("{command} {}", shell_word(&property))
    };
    let commands: Vec<_> = keys.iter().map(unset_one).collect();
    Cure::command(purpose, commands.join("\n"))
}

fn hidden_plugin(subject: &Subject) -> Diagnostic {
    let keys = subject.bodies.user().static_credential_keys();
    let headline = format!("a static credential ({}) hides the plugin", keys.join(", "));
    Diagnostic::problem(Code::Problem, headline)
        .detail("kubectl uses the static credential, and never runs the plugin")
        .cure(unset(subject, "remove the static credential", &keys))
}

fn missing_command(
    subject: &Subject,
    exec: Exec,
    command: &str,
    environment: &Environment,
) -> Diagnostic {
    let diagnostic = Diagnostic::problem(
        Code::Problem,
        format!("the command `{command}` was not found"),
    );
    if exec.command() != Some(command) {
        return diagnostic
            .detail("`command` holds several words, but arguments belong in `args`")
            .advise("move them there, in an editor");
    }
    if command.contains(['~', '$', '%']) {
        return diagnostic
            .detail("kubectl expands no `~` or variable in it")
            .advise("write the whole path in `command`");
    }
    let diagnostic = diagnostic.advise("install it, or add its directory to PATH");
    if recognise::program(exec).is_none() {
        return diagnostic;
    }
    // The missing command may be kubemoor itself, and then the cure cannot call it by its name.
    let own_path = std::env::current_exe().ok();
    let kubemoor = match own_path.filter(|_| environment.find_program(NAME).is_none()) {
        Some(path) => shell_word(&path.to_string_lossy()).into_owned(),
        None => NAME.to_owned(),
    };
    diagnostic.cure(Cure::guided(
        "or make every EKS user run this kubemoor binary, keeping its AWS identity",
        subject.command(&format!("{kubemoor} config migrate --command absolute")),
    ))
}

fn rejected_arguments(subject: &Subject, reason: &str) -> Diagnostic {
    let diagnostic = Diagnostic::problem(
        Code::Usage,
        format!("kubemoor would reject the entry's arguments: {reason}"),
    );
    // The entry's identity cannot be read, so no command could be trusted to keep it.
    let cluster = subject.cluster_arn().unwrap_or("the cluster's name");
    diagnostic.advise(format!(
        "edit `args` so that it holds `token`, `--cluster-name`, {cluster}, and any flags that choose the identity"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn diagnostics(exec: serde_json::Value, is_beside_terraform: bool) -> Vec<Diagnostic> {
        let subject = Subject::example("c", json!({}), json!({"exec": exec}));
        rejected_settings(&subject, Exec(&exec), is_beside_terraform)
    }

    #[test]
    fn an_entry_of_the_aws_cli_is_fixed_without_kubemoor() {
        let old = json!({"command": "aws", "apiVersion": "client.authentication.k8s.io/v1alpha1"});
        assert_eq!(
            diagnostics(old, false)[0].cures[0].to_string(),
            format!("kubectl config set-credentials --exec-api-version={V1_BETA} me")
        );
        assert!(diagnostics(json!({"command": "aws", "apiVersion": V1_BETA}), false).is_empty());
    }

    #[test]
    fn terraform_is_mentioned_only_beside_its_files() {
        for is_beside_terraform in [false, true] {
            let found = diagnostics(json!({"apiVersion": V1}), is_beside_terraform);
            assert_eq!(
                found[0].message().contains("Terraform"),
                is_beside_terraform
            );
        }
    }
}

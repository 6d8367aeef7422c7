//! Settings of the AWS CLI that make `aws eks get-token` print something that no client can read.

use super::subject::{Inquiry, Subject};
use crate::{
    aws::settings::Settings,
    eks::recognise::{self, TokenProgram, recognise},
    kubeconfig::model::Exec,
    report::{
        Code,
        diagnostic::{Cure, Diagnostic},
    },
    sys::process::paste::operand,
};

const VARIABLE: &str = "AWS_DEFAULT_OUTPUT";
/// The output formats of the AWS CLI that client-go cannot decode. It reads `json` and `yaml`.
const UNREADABLE: [&str; 4] = ["table", "text", "yaml-stream", "off"];

pub fn unreadable_output(subject: &Subject, exec: Exec, inquiry: &Inquiry) -> Option<Diagnostic> {
    if recognise::program(exec) != Some(TokenProgram::AwsCli) {
        return None;
    }
    let problem = |format: &str| {
        UNREADABLE.contains(&format).then(|| {
            let headline = format!(
                "the AWS CLI prints the token in the format `{format}`, which kubectl cannot read"
            );
            Diagnostic::problem(Code::Problem, headline)
        })
    };
    if let Some(format) = output_flag(&exec.arguments()) {
        return Some(problem(format)?.advise("change `--output` to `json` in the entry's `args`"));
    }

    let entry = recognise(exec, inquiry.parse).entry()?;
    let environment = inquiry.environment.clone().with(exec.variables());
    let (format, origin) = match environment.get(VARIABLE) {
        Some(format) => (format, format!("the variable {VARIABLE}")),
        None => {
            let profile = entry.target.identity.profile.as_deref();
            let settings = Settings::load(&environment, profile).ok()?;
            let origin = format!("`output` in the AWS profile `{}`", settings.profile_name);
            (settings.in_profile("output")?, origin)
        }
    };
    let command = format!(
        "{} --exec-env={VARIABLE}=json {}",
        subject.command("kubectl config set-credentials"),
        operand(subject.user_name())
    );
    Some(
        problem(&format)?
            .detail(format!(
                "the entry has no `--output json`, so {origin} applies"
            ))
            .cure(Cure::command("make this entry ask for JSON", command)),
    )
}

/// The value of the last `--output`.
fn output_flag(arguments: &[String]) -> Option<&str> {
    let mut words = arguments.iter().enumerate().rev();
    words.find_map(|(index, word)| match word.strip_prefix("--output")? {
        "" => arguments.get(index + 1).map(String::as_str),
        attached => attached.strip_prefix('='),
    })
}

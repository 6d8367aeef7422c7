//! `explain`: why a plan dials localhost, or that it destroys a cluster.

use crate::{
    args::{explain::Explain, format::Format},
    environment::Environment,
    error::{Code, IoContext, Result},
    fs::private,
    kubeconfig::view::directory_of,
    process::supervisor::Supervisor,
    report::{self, Colour},
    run::saved_plan,
    terraform::{
        self, Consent,
        finding::Finding,
        invocation::ARGUMENT_VARIABLES,
        plan::{self, Plan},
    },
    text::printable,
};
use serde_json::json;
use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Read},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

pub fn run(args: &Explain, environment: &Environment) -> Result<u8> {
    let plan = read(args, environment)?;
    let form = if plan.form == plan::Form::Stream {
        "stream"
    } else {
        "plan"
    };
    report::trace(format!(
        "read a {form} of {} changes, which {}",
        plan.changes.len(),
        if plan.errored { "failed" } else { "succeeded" }
    ));
    let findings = terraform::explain(
        &plan,
        &Consent {
            replacements: &args.allow_cluster_replacement,
            ..Consent::default()
        },
    );
    let code = findings
        .first()
        .and_then(|worst| worst.code)
        .map_or(0, |code| code as u8);
    match args.output {
        Format::Text => report::output(as_text(&findings, code))?,
        Format::Json => report::output_json(
            &json!({"version": 1, "exit_code": code, "findings": findings.iter().map(as_json).collect::<Vec<_>>()}),
        )?,
    }
    Ok(code)
}

fn read(args: &Explain, environment: &Environment) -> Result<Plan> {
    let path = &args.plan;
    let source: Box<dyn Read> = if path != "-" {
        let file = File::open(path).reading(path, Code::Usage)?;
        if file
            .metadata()
            .is_ok_and(|metadata| metadata.len() > plan::SIZE_LIMIT)
        {
            return Err(plan::too_large());
        }
        Box::new(file)
    } else if io::stdin().is_terminal() {
        return Err(Code::Usage
            .error("no plan is given")
            .hint("terraform plan -out=tfplan; kubemoor explain tfplan"));
    } else {
        Box::new(io::stdin())
    };
    let mut source = BufReader::new(source);
    if source
        .fill_buf()
        .reading(path, Code::Usage)?
        .starts_with(b"PK")
    {
        show_saved(source, args, environment)
    } else {
        Plan::read_any(source)
    }
}

/// Tries each program that may have made it.
fn show_saved(archive: impl Read, args: &Explain, environment: &Environment) -> Result<Plan> {
    let mut supervisor = Supervisor::new();
    let scratch = private::scratch_directory().writing(&std::env::temp_dir())?;
    let saved = scratch.path().join("plan");
    private::create(&saved, b"")
        .and_then(|mut file| io::copy(&mut archive.take(plan::SIZE_LIMIT), &mut file))
        .writing(&saved)?;
    let initialised = [Path::new("."), directory_of(&args.plan)]
        .into_iter()
        .find(|directory| directory.join(".terraform").is_dir());
    let directory = args
        .chdir
        .as_deref()
        .or(initialised)
        .unwrap_or(Path::new("."));
    let named = args.terraform.clone().map_or_else(
        || vec!["terraform".into(), "tofu".into()],
        |program| vec![program],
    );
    let programs: Vec<PathBuf> = named
        .iter()
        .filter_map(|program| environment.find_program(program))
        .collect();
    for program in &programs {
        let mut show = Command::new(program);
        show.current_dir(directory)
            .args(["show", "-json"])
            .arg(&saved)
            .stderr(Stdio::null());
        for name in ARGUMENT_VARIABLES {
            show.env_remove(name);
        }
        report::trace(format!(
            "reading the saved plan with {} in {}",
            program.display(),
            directory.display()
        ));
        if let Ok(plan) = saved_plan::show(show, scratch.path(), &mut supervisor)? {
            return Ok(plan);
        }
    }
    let problem = if programs.is_empty() {
        "no terraform or tofu was found".to_owned()
    } else {
        format!("`show -json` failed in {}", directory.display())
    };
    Err(Code::Usage
        .error(format!("cannot read the saved plan: {problem}"))
        .hint("name the program that made it with --terraform, and its initialised directory with --chdir")
        .hint("or: terraform show -json PLAN | kubemoor explain -"))
}

fn as_text(findings: &[Finding], code: u8) -> String {
    let mut text = String::new();
    for finding in findings {
        let (label, colour) = if finding.code.is_some() {
            ("problem:", Colour::Red)
        } else {
            ("warning:", Colour::Yellow)
        };
        text += &format!(
            "{} {}\n",
            report::paint(label, colour, &io::stdout()),
            printable(&finding.statement())
        );
        for cure in &finding.cures {
            text += &format!(
                "  cure: {}\n",
                printable(&cure.to_string()).replace('\n', "\n        ")
            );
        }
    }
    if code == 0 {
        text += &format!(
            "{} nothing in this plan dials localhost or destroys a cluster unasked\n",
            report::paint("ok:", Colour::Green, &io::stdout())
        );
    }
    text
}

fn as_json(finding: &Finding) -> serde_json::Value {
    json!({
        "kind": finding.kind,
        "severity": if finding.code.is_some() { "problem" } else { "warning" },
        "message": finding.message(),
        "provider": finding.provider,
        "resource": finding.resource,
        "attributes": finding.attributes,
        "inferred": finding.inferred,
        "cures": finding.cures.iter().map(ToString::to_string).collect::<Vec<_>>(),
    })
}

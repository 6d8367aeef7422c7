//! `config list`.

use super::table::Table;
use crate::{
    aws::source::SsoIdentity,
    cli::flags::{ReadingArgs, TokenTarget},
    eks::{protection::is_protected, recognise::recognise},
    kubeconfig::{
        files::{ENDED_SHELL, Files, Located},
        model::{Section, User},
        store::reading::load_sound,
    },
    report::{
        self, Colour, Result,
        text::{one_line, safe_url},
    },
    sys::environment::Environment,
};
use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::json;

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    reading: ReadingArgs,
    /// How to print the list
    #[arg(short, long, value_enum, default_value = "text")]
    output: ListFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ListFormat {
    Text,
    Json,
    Name,
}

const NONE: &str = "-";

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    current: bool,
    cluster: Option<&'a str>,
    server: Option<String>,
    user: Option<&'a str>,
    namespace: Option<&'a str>,
    file: String,
    profile: Option<String>,
    protected: bool,
    /// For an entry that names an SSO role in place of a profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    sso: Option<SsoIdentity>,
}

pub fn run(args: &List, environment: &Environment, token_target: TokenTarget) -> Result<()> {
    let files = load_sound(args.reading.kubeconfig.as_deref(), environment)?;
    if files.existing().next().is_none() || files.current() == Some(ENDED_SHELL) {
        files.require_entries()?;
    }
    let contexts = files.entries(Section::Context);
    let rows: Vec<_> = contexts
        .map(|(name, context)| row(&files, name, context, token_target))
        .collect();
    match (args.output, report::terminal_width()) {
        (ListFormat::Name, _) => report::output(String::from_iter(
            rows.iter().map(|row| one_line(row.name) + "\n"),
        )),
        (ListFormat::Json, _) => report::output_json(&json!({"version": 1, "contexts": rows})),
        (ListFormat::Text, None) => report::output(for_a_pipe(&rows).to_text()),
        (ListFormat::Text, Some(width)) => report::output(for_a_terminal(&rows, width).to_text()),
    }
}

fn row<'a>(
    files: &'a Files,
    name: &'a str,
    context: Located<'a>,
    token_target: TokenTarget,
) -> Row<'a> {
    let user = files.referenced(context.entry, Section::User);
    let exec = user.and_then(|user| User(user.entry.body()).exec());
    let entry = exec.and_then(|exec| recognise(exec, token_target).entry());
    Row {
        name,
        current: Some(name) == files.current(),
        cluster: context.entry.reference(Section::Cluster),
        server: files.server_of(context.entry).map(safe_url),
        user: context.entry.reference(Section::User),
        namespace: context.entry.text("namespace"),
        file: context.member.path.to_string_lossy().into_owned(),
        sso: entry
            .as_ref()
            .and_then(|entry| entry.target.identity.sso.clone()),
        profile: entry.and_then(|entry| entry.profile().map(str::to_owned)),
        protected: is_protected(files, name),
    }
}

fn marker(row: &Row) -> &'static str {
    if row.current { "*" } else { "" }
}

/// Scripts count on these columns.
fn for_a_pipe(rows: &[Row]) -> Table {
    let mut table = Table::new(&["CURRENT", "NAME", "SERVER", "USER", "NAMESPACE"]);
    for row in rows {
        let [server, user, namespace] =
            [row.server.as_deref(), row.user, row.namespace].map(|cell| cell.unwrap_or(NONE));
        table.push(&[marker(row), row.name, server, user, namespace]);
    }
    table
}

/// To fit the width, the server is shortened first and the name last, because people type the name.
fn for_a_terminal(rows: &[Row], width: usize) -> Table {
    const NAME: usize = 1;
    const NAMESPACE: usize = 2;
    const PROFILE: usize = 3;
    const SERVER: usize = 4;
    const PROTECTED: usize = 5;
    let mut table = Table::new(&["", "NAME", "NAMESPACE", "PROFILE", "SERVER", "PROTECTED"]);
    for row in rows {
        let server = row
            .server
            .as_deref()
            .map(|server| server.trim_start_matches("https://"));
        let role = row.sso.as_ref().map(|sso| format!("SSO role {}", sso.role));
        let [namespace, profile, server] = [
            row.namespace,
            row.profile.as_deref().or(role.as_deref()),
            server,
        ]
        .map(|cell| cell.unwrap_or(NONE));
        let protected = if row.protected { "yes" } else { NONE };
        table.push(&[marker(row), row.name, namespace, profile, server, protected]);
        if row.protected {
            table.colour_last_row(NAME, Colour::Red);
            table.colour_last_row(PROTECTED, Colour::Red);
        } else if row.current {
            table.colour_last_row(NAME, Colour::Green);
        }
    }
    if !rows.iter().any(|row| row.protected) {
        table.remove_column(PROTECTED);
    }
    table.narrow(SERVER, 24, width);
    if table.width() > width {
        table.remove_column(SERVER);
    }
    table.narrow(NAMESPACE, 12, width);
    table.narrow(PROFILE, 12, width);
    table.narrow(NAME, 8, width);
    table
}

//! Says whether a command that succeeded kept its promises.

use super::{ARN, Command, Operation, Seen, entries, resolve};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const CREDENTIALS: [&str; 3] = ["token", "client-certificate-data", "client-key-data"];
const ADDRESS_AND_AUTHORITY: [&str; 2] = ["server", "certificate-authority-data"];
const WAY_THERE: [&str; 3] = ["insecure-skip-tls-verify", "tls-server-name", "proxy-url"];

fn fields<const N: usize>(body: &Value, keys: [&str; N]) -> [Value; N] {
    keys.map(|key| body[key].clone())
}

fn program(user: &Value) -> Value {
    json!([user["exec"]["command"], user["exec"]["args"]])
}

/// `said` is all that the command printed.
pub fn judge(
    before: &[Value],
    command: &Command,
    after: &[Value],
    said: &str,
) -> Result<(), String> {
    if let Some(named) = command.named {
        if (0..before.len()).any(|file| file != named && before[file] != after[file]) {
            return Err("a file other than the named one changed".to_owned());
        }
        let (was, now) = (resolve(&before[named..]), resolve(&after[named..]));
        judge_view(
            &View {
                was,
                now,
                first_meant: 0,
                own: resolve(&before[named..]),
            },
            command,
            said,
        )?;
    }
    let first_meant = command.named.unwrap_or(0);
    let own = resolve(&before[first_meant..]);
    judge_view(
        &View {
            was: resolve(before),
            now: resolve(after),
            first_meant,
            own,
        },
        command,
        said,
    )
}

struct View {
    was: BTreeMap<String, Seen>,
    now: BTreeMap<String, Seen>,
    /// A context in a file before this one is not meant, whatever its name.
    first_meant: usize,
    /// The contexts that the command takes for the ones that it names.
    own: BTreeMap<String, Seen>,
}

/// The contexts that a command names, each with the cluster and user asked for.
fn asked(operation: &Operation) -> BTreeMap<String, Seen> {
    match operation {
        Operation::Import { file, alias: None } => resolve(std::slice::from_ref(file)),
        Operation::Import {
            file,
            alias: Some(alias),
        } => {
            let (current, _) = entries(file, "context").next().unwrap();
            BTreeMap::from([(
                alias.to_string(),
                resolve(std::slice::from_ref(file))[current].clone(),
            )])
        }
        Operation::Add {
            server,
            alias,
            has_role,
            ..
        } => {
            let mut args = vec!["token", "--cluster-name", "prod", "--region", "us-east-1"];
            if *has_role {
                args.extend(["--role-arn", "arn:aws:iam::111122223333:role/audit"]);
            }
            let user = json!({"exec": {"command": "kubemoor", "args": args}});
            let seen = Seen {
                file: 0,
                context: json!({}),
                cluster: json!({"server": server}),
                user,
            };
            BTreeMap::from([(alias.unwrap_or(ARN).to_owned(), seen)])
        }
        _ => BTreeMap::new(),
    }
}

fn judge_view(view: &View, command: &Command, said: &str) -> Result<(), String> {
    let asked = asked(&command.operation);
    let (leaving, arriving) = match command.operation {
        Operation::Remove(name) => (Some(name), None),
        Operation::Rename(old, new) if old != new => (Some(old), Some(new)),
        _ => (None, None),
    };
    for name in view.was.keys().chain(asked.keys()) {
        if !view.now.contains_key(name) && leaving != Some(name) {
            return Err(format!("context {name} is missing"));
        }
    }
    for (name, now) in &view.now {
        let is_meant = now.file >= view.first_meant;
        let verdict = match (asked.get(name), view.was.get(name)) {
            (Some(asked), _) if is_meant => as_asked(asked, view.own.get(name), now, command),
            (_, Some(was)) if leaving == Some(name) && is_meant => (now.file > was.file)
                .then_some(())
                .ok_or("it is still there"),
            (_, Some(was)) => as_before(
                was,
                now,
                &asked,
                command,
                said.contains(&format!("context `{name}`")),
            ),
            (_, None) if arriving == Some(name) => (view.own[leaving.unwrap()].context
                == now.context)
                .then_some(())
                .ok_or("it is another context"),
            (_, None) => Err("it came from nowhere"),
        };
        verdict.map_err(|breach| format!("context {name}: {breach}"))?;
    }
    Ok(())
}

fn require(holds: bool, breach: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(breach) }
}

fn as_asked(
    asked: &Seen,
    own: Option<&Seen>,
    now: &Seen,
    command: &Command,
) -> Result<(), &'static str> {
    require(
        now.cluster["server"] == asked.cluster["server"],
        "it is on another server",
    )?;
    require(
        fields(&now.user, CREDENTIALS) == fields(&asked.user, CREDENTIALS),
        "it has other credentials",
    )?;
    require(
        program(&now.user) == program(&asked.user),
        "it runs another command",
    )?;
    let insecure = "insecure-skip-tls-verify";
    require(
        now.cluster[insecure] == asked.cluster[insecure],
        "it checks TLS in another way",
    )?;
    if let Operation::Add { user_alias, .. } = command.operation {
        let as_it_was = own.map_or(&Value::Null, |own| &own.user["as"]);
        return require(
            user_alias.is_some() || now.user["as"] == *as_it_was,
            "it acts as another user",
        );
    }
    let authority = "certificate-authority-data";
    require(
        now.cluster[authority] == asked.cluster[authority],
        "it trusts another authority",
    )?;
    for key in ["proxy-url", "tls-server-name"] {
        require(
            asked.cluster[key].is_null() || now.cluster[key] == asked.cluster[key],
            "it goes another way",
        )?;
    }
    let acts_as = [Some(asked), own]
        .into_iter()
        .flatten()
        .map(|seen| &seen.user["as"])
        .find(|name| !name.is_null());
    require(
        now.user["as"] == *acts_as.unwrap_or(&Value::Null),
        "it acts as another user",
    )?;
    let has_moved = own.is_some_and(|own| {
        !own.cluster.is_null() && own.cluster["server"] != now.cluster["server"]
    });
    require(
        command.overwrite || !has_moved,
        "it moved to another server without --overwrite",
    )
}

fn as_before(
    was: &Seen,
    now: &Seen,
    asked: &BTreeMap<String, Seen>,
    command: &Command,
    is_mentioned: bool,
) -> Result<(), &'static str> {
    require(was.context == now.context, "its own entry changed")?;
    require(
        fields(&was.cluster, WAY_THERE) == fields(&now.cluster, WAY_THERE),
        "its TLS settings or proxy changed",
    )?;
    let on_its_server = || {
        asked
            .values()
            .filter(|asked| asked.cluster["server"] == now.cluster["server"])
    };
    if fields(&was.cluster, ADDRESS_AND_AUTHORITY) != fields(&now.cluster, ADDRESS_AND_AUTHORITY) {
        let is_recreated =
            matches!(command.operation, Operation::Add { .. }) && now.context["cluster"] == ARN;
        let has_authority = |seen: &Seen| !seen.cluster["certificate-authority-data"].is_null();
        let is_fresh_authority = was.cluster["server"] == now.cluster["server"]
            && has_authority(was)
            && has_authority(now);
        require(
            (is_recreated || is_fresh_authority) && on_its_server().next().is_some(),
            "its server or authority changed",
        )?;
        require(is_mentioned, "its cluster was renewed in silence")?;
    }
    if let Operation::Add {
        user_alias: Some(alias),
        ..
    } = command.operation
        && now.context["user"] == alias
        && was.user != now.user
    {
        return require(
            asked
                .values()
                .any(|asked| program(&asked.user) == program(&now.user)),
            "it runs another command",
        );
    }
    require(was.user["as"] == now.user["as"], "it acts as another user")?;
    require(
        program(&was.user) == program(&now.user),
        "it runs another command",
    )?;
    let (old, new) = (
        fields(&was.user, CREDENTIALS),
        fields(&now.user, CREDENTIALS),
    );
    if old != new {
        require(
            old.iter()
                .zip(&new)
                .all(|(old, new)| old.is_null() || !new.is_null()),
            "it lost a credential",
        )?;
        let is_offered = on_its_server().any(|asked| fields(&asked.user, CREDENTIALS) == new);
        require(
            is_offered || now.cluster.is_null(),
            "it got credentials that are for another server",
        )?;
        require(is_mentioned, "its credentials were renewed in silence")?;
    }
    Ok(())
}

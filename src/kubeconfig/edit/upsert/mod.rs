//! Plans new and refreshed contexts. Each cluster and user gets the first of its candidate names
//! under which no other context changes, other than by a renewal.

mod bodies;
mod naming;

use super::{
    placement::{Part, Placement},
    request::{Upsert, Wanted},
    scope::{Draft, Scope},
};
use crate::{
    kubeconfig::{
        files::References,
        model::{Section, paths, secret},
    },
    report::Result,
};
use naming::{Chosen, Namer};

pub fn upsert(scope: &Scope, request: &Upsert, draft: &mut Draft) -> Result<()> {
    let placement = Placement {
        scope,
        destination: request.destination,
    };
    let mut namer = Namer::new(scope, &request.contexts);
    for wanted in &request.contexts {
        upsert_context(wanted, &mut namer, &placement, draft)?;
    }
    add_unreferenced(request, &placement, draft);
    if let Some(name) = &request.current {
        let is_current = scope.named.is_none() && scope.files.current() == Some(name);
        if !is_current {
            let holder = draft.seen.index_of(Section::Context, name);
            draft.set_current(placement.of_current(holder)?, name);
        }
    }
    Ok(())
}

fn upsert_context(
    wanted: &Wanted,
    namer: &mut Namer,
    placement: &Placement,
    draft: &mut Draft,
) -> Result<()> {
    let before = &placement.scope.seen;
    let previous = before.find(Section::Context, &wanted.name);
    let previous_user =
        previous.and_then(|context| before.referenced(context.entry, Section::User));

    let cluster = namer.choose(wanted, Section::Cluster, &wanted.cluster, None, draft)?;
    let user = match &wanted.user {
        Some(request) => {
            Some(namer.choose(wanted, Section::User, request, Some(&cluster.name), draft)?)
        }
        None => None,
    };
    let part = |chosen: &Chosen| Part {
        holder: draft.seen.index_of(chosen.section, &chosen.name),
        has_secret: !secret::secrets(chosen.section, &chosen.body).is_empty(),
    };
    let cluster_part = part(&cluster);
    let user_part = user.as_ref().map(part).unwrap_or_default();
    let home = placement.of_context(previous.map(|found| found.index), cluster_part, user_part);

    let body = bodies::context(
        previous.map(|found| found.entry.body()),
        &wanted.settings,
        &cluster.name,
        user.as_ref().map(|user| user.name.as_str()),
    );
    draft.put(home, Section::Context, &wanted.name, body);
    write(cluster, placement.of(cluster_part, &[Some(home)]), draft)?;
    if let Some(user) = user {
        let beside = [previous_user.map(|found| found.index), Some(home)];
        write(user, placement.of(user_part, &beside), draft)?;
    }
    Ok(())
}

fn write(mut chosen: Chosen, index: usize, draft: &mut Draft) -> Result<()> {
    let member = &draft.files.members[index];
    if let Some(written) = member.config.get(chosen.section, &chosen.name) {
        paths::keep_spelling(&mut chosen.body, written.body(), &member.directory)?;
    }
    draft.put(index, chosen.section, &chosen.name, chosen.body);
    Ok(())
}

fn add_unreferenced(request: &Upsert, placement: &Placement, draft: &mut Draft) {
    if request.unreferenced.is_empty() {
        return;
    }
    let files = draft.files.clone();
    let references = References::of(&files);
    for (section, name, body) in &request.unreferenced {
        if files.find(*section, name).is_none() && references.to(*section, name).is_empty() {
            let member = placement.of(Part::default(), &[]);
            draft.put(member, *section, name, body.clone());
        }
    }
}

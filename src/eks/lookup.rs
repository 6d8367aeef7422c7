//! From a target to a usable cluster: describe it, check its account, and wait if asked to.

use crate::{
    aws::{
        Session,
        arn::Arn,
        eks::{Description, EksCluster},
        target::Target,
    },
    kubeconfig::model::Cluster,
    kubernetes::probe::Server,
    report::{self, Code, Result, text::safe_url},
    sys::{
        net::tls::{Tls, Trust},
        time::duration,
    },
};
use std::time::{Duration, Instant};

/// The body of the cluster's entry in a kubeconfig.
pub fn cluster_entry(cluster: &EksCluster) -> serde_json::Value {
    Cluster::body(&cluster.endpoint, &cluster.authority_pem, None)
}

/// Returns `None` only if the target's account has no such cluster.
pub fn describe(session: &Session, target: &Target) -> Result<Option<Description>> {
    let found = if target.is_id {
        let all = session.describe_each(&session.cluster_names()?, |_| ())?;
        all.into_iter()
            .find(|cluster| cluster.id.as_ref() == Some(&target.name))
    } else {
        session.describe(&target.name)?
    };
    let Some(wanted) = &target.account else {
        return Ok(found);
    };
    // "Not found" from the wrong account says nothing about the cluster.
    let seen = match &found {
        Some(cluster) => cluster.arn.clone(),
        None => session.caller()?.arn?,
    };
    match Arn::parse(&seen).filter(|seen| seen.account != wanted) {
        Some(seen) => Err(Code::NotFound
            .error(format!(
                "cluster `{}` is in account {wanted}, but the credentials are for account {}",
                target.name, seen.account
            ))
            .hint("choose credentials for that account with --profile or --role-arn")),
        None => Ok(found),
    }
}

pub fn find(
    session: &Session,
    target: &Target,
    wait: Option<Duration>,
    proxy_url: Option<&str>,
) -> Result<Option<EksCluster>> {
    describe(session, target)?
        .map(|description| settle(session, description, wait, proxy_url))
        .transpose()
}

pub fn require(
    session: &Session,
    target: &Target,
    wait: Option<Duration>,
    proxy_url: Option<&str>,
) -> Result<EksCluster> {
    find(session, target, wait, proxy_url)?.ok_or_else(|| session.not_found(&target.name))
}

/// Every cluster of the session's region. One that is not usable is skipped with a warning.
pub fn every_usable(
    session: &Session,
    wait: Option<Duration>,
    proxy_url: Option<&str>,
) -> Result<Vec<EksCluster>> {
    let names = session.cluster_names()?;
    let total = names.len();
    let progress =
        |done| report::progress_of(done, total, format!("described {done} of {total} clusters"));
    let mut clusters = Vec::new();
    for description in session.describe_each(&names, progress)? {
        match settle(session, description, wait, proxy_url) {
            Ok(cluster) => clusters.push(cluster),
            Err(error) if error.code == Code::NotUsable => {
                report::warn(format!("skipped: {}", error.message))
            }
            Err(error) => return Err(error),
        }
    }
    let region = session.region()?;
    if names.is_empty() {
        Err(Code::NotFound.error(format!(
            "there is no cluster in {region}; the credentials came from {}",
            session.source
        )))
    } else if clusters.is_empty() {
        Err(Code::NotUsable.error(format!("no cluster in {region} is usable")))
    } else {
        Ok(clusters)
    }
}

fn settle(
    session: &Session,
    mut description: Description,
    wait: Option<Duration>,
    proxy_url: Option<&str>,
) -> Result<EksCluster> {
    let Some(limit) = wait else {
        return description.usable();
    };
    let mut clock = Clock::new(limit);
    let cluster = loop {
        match description.usable() {
            Err(error) if description.may_become_usable() => {
                if !clock.pause(&error.message) {
                    return Err(Code::NotUsable
                        .error(format!(
                            "{}, after {}",
                            error.message,
                            humantime::format_duration(limit)
                        ))
                        .hint("allow longer with --wait=DURATION"));
                }
                description = session
                    .describe(&description.name)?
                    .ok_or_else(|| session.not_found(&description.name))?;
            }
            settled => break settled?,
        }
    };
    let tls = Tls::trusting(Trust::from_pem(&cluster.authority_pem).unwrap_or_default());
    clock.await_answer(
        &Server::new(
            &cluster.endpoint,
            proxy_url,
            tls,
            &session.settings.environment,
        )?,
        &cluster.endpoint,
    )?;
    Ok(cluster)
}

pub struct Clock {
    started: Instant,
    limit: Duration,
    interval: Duration,
}

impl Clock {
    pub fn new(limit: Duration) -> Self {
        Self {
            started: Instant::now(),
            limit,
            interval: Duration::from_millis(250),
        }
    }

    /// Sleeps before the next attempt. Returns `false` once the time is up.
    fn pause(&mut self, state: &str) -> bool {
        let Some(left) = self.limit.checked_sub(self.started.elapsed()) else {
            return false;
        };
        report::trace(state);
        let wake_at = Instant::now() + self.interval.min(left);
        while let Some(remaining) = wake_at.checked_duration_since(Instant::now()) {
            let waited = duration(Duration::from_secs(self.started.elapsed().as_secs()));
            report::progress(format!("waiting ({waited}): {state}"));
            std::thread::sleep(remaining.min(Duration::from_millis(250)));
        }
        self.interval = (self.interval * 2).min(Duration::from_secs(10));
        true
    }

    pub fn await_answer(&mut self, server: &Server, url: &str) -> Result<()> {
        while let Err(failure) = server.reach()? {
            if !self.pause(&failure.to_string()) {
                return Err(Code::Unreachable
                    .error(format!("{} did not answer within {}: {failure}", safe_url(url), humantime::format_duration(self.limit)))
                    .hint("a private endpoint needs a VPN or a proxy; a new one may need longer: --wait=DURATION"));
            }
        }
        report::end_progress();
        Ok(())
    }
}

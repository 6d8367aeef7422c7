//! Remembers the regions that do not answer, so that a survey of many accounts waits for each only once.

use crate::{
    aws::{api::CallError, settings::Settings},
    report::Error,
    sys::locked,
};
use std::{collections::HashMap, sync::Mutex};

/// A region, and the profile if that has its own way to reach AWS.
type Endpoint = (String, Option<String>);

enum Health {
    /// It has answered some call, so one lost connection says little about the next.
    Up,
    Down(Error),
}

#[derive(Default)]
pub(super) struct Outages(Mutex<HashMap<Endpoint, Health>>);

impl Outages {
    /// Makes the call, unless an earlier one used up its retries there and none was ever answered.
    pub(super) async fn unless_down<T>(
        &self,
        settings: &Settings,
        region: &str,
        call: impl Future<Output = Result<T, CallError>>,
    ) -> Result<T, CallError> {
        let profile = &settings.profile_name;
        let has_own_way = settings.has_connection_settings(profile);
        let endpoint = (region.to_owned(), has_own_way.then(|| profile.clone()));
        if let Some(Health::Down(error)) = locked(&self.0).get(&endpoint) {
            return Err(error.clone().into());
        }
        let outcome = call.await;
        let mut known = locked(&self.0);
        match &outcome {
            Err(failed) if failed.is_unanswered => {
                let down = Health::Down(failed.error.clone());
                known.entry(endpoint).or_insert(down);
            }
            _ => drop(known.insert(endpoint, Health::Up)),
        }
        outcome
    }
}

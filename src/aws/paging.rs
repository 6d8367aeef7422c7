//! Listings that AWS returns in pages.

use super::api::{CallError, Operation, Service};
use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use std::{collections::HashSet, time::Duration};

/// For all pages of one listing.
pub const LISTING_DEADLINE: Duration = Duration::from_secs(120);
const PAGE_LIMIT: usize = 1000;
const PAGE_TOKEN_LIMIT: usize = 8192;

pub struct Page<T> {
    pub items: Vec<T>,
    pub next_token: Option<String>,
}

/// Returns every item or an error, because a partial list would look like a complete one.
///
/// `send` asks for the page of a token. `read` returns `None` for a reply that AWS would not send. An
/// empty page has an empty list, so a reply with no list at all, such as a proxy's `{}`, is one of those.
pub async fn all_pages<T, O, E, F>(
    service: &Service,
    operation: &Operation,
    deadline: Duration,
    send: impl Fn(Option<String>) -> F,
    read: impl Fn(O) -> Option<Page<T>>,
) -> Result<Vec<T>, CallError>
where
    E: ProvideErrorMetadata,
    F: Future<Output = Result<O, SdkError<E, HttpResponse>>>,
{
    let listing = async {
        let mut items = Vec::new();
        let mut next_token: Option<String> = None;
        let mut tokens_seen = HashSet::new();
        loop {
            let reply = service.call(operation, || send(next_token.clone())).await?;
            let page = reply.require(operation, |output| {
                let page = read(output)?;
                let token = page.next_token.clone().unwrap_or_default();
                let fits = token.len() <= PAGE_TOKEN_LIMIT;
                let makes_headway = tokens_seen.insert(token) && tokens_seen.len() <= PAGE_LIMIT;
                (fits && makes_headway).then_some(page)
            })?;
            items.extend(page.items);
            next_token = page.next_token.filter(|token| !token.is_empty());
            if next_token.is_none() {
                return Ok(items);
            }
        }
    };
    let listed = tokio::time::timeout(deadline, listing).await;
    listed.unwrap_or_else(|_| Err(operation.timed_out(deadline).into()))
}

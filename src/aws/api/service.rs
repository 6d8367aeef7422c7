//! One service in one region: makes a call, and tries it again while that may help.

use super::{
    errors::{CallError, FailedAttempt, Operation},
    secrets::Secrets,
    transport::{Attempt, Pools, observe},
};
use crate::{report::Error, sys::locked};
use aws_config::SdkConfig;
use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use std::{
    hash::{BuildHasher, RandomState},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};
use tokio::time::{Instant, sleep, sleep_until, timeout};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);

pub struct Service {
    pub config: SdkConfig,
    pub(super) max_attempts: u32,
    /// For all attempts of a call and the pauses between them. Waiting behind other calls does not count,
    /// or a region that hangs could use up the time of one that answers.
    pub(super) deadline: Duration,
    pub(super) pace: Arc<Pace>,
    pub(super) secrets: Secrets,
    pub(super) pools: Arc<Pools>,
}

pub struct Reply<T> {
    pub output: T,
    pub attempt: Attempt,
}

impl<T> Reply<T> {
    /// The part of the output that the caller needs. AWS itself always sends it.
    pub fn require<U>(
        self,
        operation: &Operation,
        part: impl FnOnce(T) -> Option<U>,
    ) -> Result<U, Error> {
        part(self.output).ok_or_else(|| operation.unexpected_reply(&self.attempt))
    }
}

impl Service {
    /// `send` makes one attempt, with a client that was built from `self.config`.
    pub async fn call<T, E, F>(
        &self,
        operation: &Operation,
        send: impl Fn() -> F,
    ) -> Result<Reply<T>, CallError>
    where
        E: ProvideErrorMetadata,
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    {
        let mut time_left = self.deadline;
        let mut previous: Option<FailedAttempt> = None;
        let mut tries = 0;
        loop {
            self.pace.turn().await;
            let permit = self.pools.in_flight.acquire().await;
            let started = Instant::now();
            // The SDK's futures are large, and many calls may be under way together.
            let sending = Box::pin(observe(send()));
            let failed = match timeout(time_left, sending).await {
                Ok((Ok(output), attempt)) => {
                    self.pace.quicken();
                    return Ok(Reply { output, attempt });
                }
                Ok((Err(error), attempt)) => FailedAttempt::new(&error, attempt, &self.secrets),
                Err(_) => {
                    return Err(match previous {
                        Some(failed) => failed.explain(operation),
                        None => operation.timed_out(self.deadline).into(),
                    });
                }
            };
            drop(permit);
            tries += 1;
            if failed.is_throttled() {
                self.pace.slow_down(started);
            }
            // After a clock error one retry can help, because the SDK then signs with the server's time.
            let may_pass = failed.is_transient() || (tries == 1 && failed.may_be_clock_skew());
            let pause = backoff(tries);
            time_left = time_left.saturating_sub(started.elapsed() + pause);
            if !may_pass || tries >= self.max_attempts || time_left.is_zero() {
                return Err(failed.explain(operation));
            }
            previous = Some(failed);
            sleep(pause).await;
        }
    }
}

/// Doubles with each try. A random part keeps parallel callers from coming back together.
fn backoff(tries: u32) -> Duration {
    let doubled = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(tries - 1));
    let percent = 25 + RandomState::new().hash_one(tries) % 76;
    doubled.min(LONGEST_BACKOFF) * percent as u32 / 100
}

const FIRST_INTERVAL: Duration = Duration::from_millis(20);
const LONGEST_INTERVAL: Duration = Duration::from_secs(2);
/// Many threads share the access portal's pace, and each must get all its tries in a bounded time.
const LONGEST_PORTAL_INTERVAL: Duration = Duration::from_millis(250);
const SLOWING: f64 = 1.5;
/// Twenty successful calls undo one slowdown, so about one call in twenty is throttled.
const QUICKENING: f64 = 0.98;

/// Spaces out the calls to one service in one region, once AWS has throttled any of them.
///
/// Backing off alone does not do: while one call waits, the others use up the allowance, and among
/// thousands of calls some would be unlucky in every try.
pub struct Pace {
    longest_interval: Duration,
    state: Mutex<PaceState>,
}

struct PaceState {
    /// The least time between the starts of two requests.
    interval: Duration,
    next_turn: Instant,
    slowed_at: Instant,
}

impl Pace {
    pub fn unlimited() -> Self {
        let now = Instant::now();
        Self {
            longest_interval: LONGEST_INTERVAL,
            state: Mutex::new(PaceState {
                interval: Duration::ZERO,
                next_turn: now,
                slowed_at: now,
            }),
        }
    }

    pub fn for_access_portal() -> Self {
        Self {
            longest_interval: LONGEST_PORTAL_INTERVAL,
            ..Self::unlimited()
        }
    }

    fn state(&self) -> MutexGuard<'_, PaceState> {
        locked(&self.state)
    }

    /// Waits until a request may start.
    pub async fn turn(&self) {
        while let Err(next_turn) = self.take_turn() {
            sleep_until(next_turn).await;
        }
    }

    fn take_turn(&self) -> Result<(), Instant> {
        let (mut state, now) = (self.state(), Instant::now());
        if now < state.next_turn {
            return Err(state.next_turn);
        }
        state.next_turn = now + state.interval;
        Ok(())
    }

    pub fn quicken(&self) {
        let mut state = self.state();
        state.interval = state.interval.mul_f64(QUICKENING);
    }

    /// AWS has throttled the request that started at `started`.
    pub fn slow_down(&self, started: Instant) {
        let mut state = self.state();
        // A request from before the last slowing says nothing about the present pace.
        if started < state.slowed_at {
            return;
        }
        let slower = state.interval.mul_f64(SLOWING);
        state.interval = slower.clamp(FIRST_INTERVAL, self.longest_interval);
        state.slowed_at = Instant::now();
        state.next_turn = state.slowed_at + state.interval;
    }
}

//! Spaces out the calls to one service in one region, once AWS has throttled any of them.
//!
//! Backing off alone does not do: while one call waits, the others use up the allowance, and among
//! thousands of calls some would be unlucky in every try.

use std::{cell::Cell, time::Duration};
use tokio::time::{Instant, sleep_until};

const FIRST_INTERVAL: Duration = Duration::from_millis(20);
const LONGEST_INTERVAL: Duration = Duration::from_secs(2);
const SLOWING: f64 = 1.5;
/// It takes twenty answers to undo one slowing, so about one call in twenty is throttled.
const QUICKENING: f64 = 0.98;

pub struct Pace {
    /// The least time between the starts of two requests.
    interval: Cell<Duration>,
    next_turn: Cell<Instant>,
    slowed_at: Cell<Instant>,
}

impl Pace {
    pub fn unlimited() -> Self {
        let now = Instant::now();
        Self {
            interval: Cell::new(Duration::ZERO),
            next_turn: Cell::new(now),
            slowed_at: Cell::new(now),
        }
    }

    /// Waits until a request may start.
    pub async fn turn(&self) {
        while Instant::now() < self.next_turn.get() {
            sleep_until(self.next_turn.get()).await;
        }
        self.next_turn.set(Instant::now() + self.interval.get());
    }

    pub fn quicken(&self) {
        self.interval.set(self.interval.get().mul_f64(QUICKENING));
    }

    /// AWS has throttled the request that started at `started`.
    pub fn slow_down(&self, started: Instant) {
        // A request from before the last slowing says nothing about the present pace.
        if started < self.slowed_at.get() {
            return;
        }
        let slower = self.interval.get().mul_f64(SLOWING);
        let interval = slower.clamp(FIRST_INTERVAL, LONGEST_INTERVAL);
        let now = Instant::now();
        self.interval.set(interval);
        self.slowed_at.set(now);
        self.next_turn.set(now + interval);
    }
}

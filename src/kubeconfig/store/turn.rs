//! The locks that one writer holds: the queue lock of every file that it depends on, and kubectl's
//! lock on every file that it writes.

use super::{locks::Locks, members::can_write, queue_lock::QueueLock, replace};
use crate::{
    report::{self, Code, IoContext, Result},
    sys::{
        fs::{links, private},
        process::signals::Deferred,
    },
};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

pub struct Turn<'a> {
    paths: &'a [PathBuf],
    timeout: Duration,
    /// By position in `paths`. Dropped before the queue locks.
    locks: BTreeMap<usize, Locks>,
    queues: Vec<Rc<QueueLock>>,
    /// The targets whose queue locks have been tried.
    tried: BTreeSet<PathBuf>,
}

pub fn target(path: &Path) -> Result<PathBuf> {
    links::resolve(path).writing(path)
}

impl<'a> Turn<'a> {
    pub fn new(paths: &'a [PathBuf], timeout: Duration) -> Self {
        Self {
            paths,
            timeout,
            locks: BTreeMap::new(),
            queues: Vec::new(),
            tried: BTreeSet::new(),
        }
    }

    pub fn locks(&self, member: usize) -> Option<&Locks> {
        self.locks.get(&member)
    }

    pub fn queue(&self, target: &Path) -> Option<&Rc<QueueLock>> {
        self.queues.iter().find(|queue| queue.target == target)
    }

    /// Keeps kubemoor's other writers off every file that could be written, so that two never give one
    /// name to different entries. Everyone takes them in one order, so no two wait for each other.
    pub fn join_queues(&mut self) -> Result<()> {
        Deferred::prepare();
        loop {
            let has_directory = |target: &PathBuf| target.parent().is_some_and(Path::is_dir);
            let targets = self.paths.iter().filter(|path| can_write(path));
            let targets: BTreeSet<_> = targets
                .filter_map(|path| target(path).ok())
                .filter(has_directory)
                .collect();
            // The writer before us may have created one of the directories.
            if targets.is_subset(&self.tried) {
                return Ok(());
            }
            self.tried.extend(targets);
            self.queues.clear();
            for target in &self.tried {
                match QueueLock::acquire(target.clone(), self.timeout, &self.queues) {
                    Ok(queue) => self.queues.push(Rc::new(queue)),
                    Err(error) if error.code == Code::Locked => return Err(error),
                    // Such as another user's lock. It matters only if the file is to be written.
                    Err(error) => report::trace(error.message),
                }
            }
        }
    }

    /// Takes both locks of these members, as well as of those that are locked already.
    pub fn lock(&mut self, members: impl IntoIterator<Item = usize>) -> Result<()> {
        let members: BTreeSet<_> = std::mem::take(&mut self.locks)
            .into_keys()
            .chain(members)
            .collect();
        let mut targets = Vec::new();
        for member in members {
            let target = target(&self.paths[member])?;
            replace::check_writable(&target)?;
            private::create_directories(target.parent().unwrap_or(&target)).writing(&target)?;
            targets.push((member, target));
        }
        self.join_queues()?;
        let signals = Rc::new(Deferred::begin());
        for (member, target) in targets {
            let queue = match self.queue(&target) {
                Some(queue) => Rc::clone(queue),
                // This gives the error that `join_queues` passed over.
                None => Rc::new(QueueLock::acquire(target.clone(), Duration::ZERO, &[])?),
            };
            let locks = Locks::acquire(
                &self.paths[member],
                queue,
                Rc::clone(&signals),
                self.timeout,
            )?;
            self.locks.insert(member, locks);
            report::trace(format!("locked {}", target.display()));
        }
        Ok(())
    }

    /// Tells those who wait behind us that the queue moves.
    pub fn note_progress(&self) {
        self.queues.iter().for_each(|queue| queue.note_progress());
    }
}

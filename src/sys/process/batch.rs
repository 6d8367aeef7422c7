//! Runs several commands, some at a time, and puts a label before each line of their output.
//!
//! Signals reach each command once, as with `supervisor.rs`.

use super::{
    cannot_start, exit_code,
    platform::{self, Relay},
    signals::Deferred,
    supervisor::cannot_supervise,
};
use crate::{
    report::{self, Code, Result},
    sys::map_in_parallel,
};
use std::{
    io::{self, BufRead, BufReader, IsTerminal, Read, Write},
    process::{Command, Stdio},
    sync::{
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
        mpsc,
    },
    thread,
    time::Duration,
};

/// A longer line is broken, so that output without line ends cannot use up the memory.
const LONGEST_LINE: u64 = 16 << 20;

static STDOUT_IS_BROKEN: AtomicBool = AtomicBool::new(false);

pub struct Job {
    pub label: String,
    pub command: Command,
    /// Lines of its stderr that are not passed on, because the caller reports them once for all jobs.
    pub omitted_errors: Vec<String>,
}

/// Each job's exit code, in the jobs' order. After a signal, or once our stdout is closed, no further
/// job is started, and those that were not have `None`.
pub fn run_all(jobs: Vec<Job>, at_once: usize, signals: &Deferred) -> Vec<Option<Result<u8>>> {
    platform::prepare_for_children();
    let (total, finished) = (jobs.len(), &AtomicUsize::new(0));
    // The reader of a pipe, such as grep or less, may be writing to the same terminal.
    let shows_progress = io::stdout().is_terminal() || platform::stdout_is_file();
    let show_progress = &|done| {
        if shows_progress {
            report::progress_of(done, total, format!("finished {done} of {total} commands"));
        }
    };
    show_progress(0);
    let results = map_in_parallel(jobs, at_once, || {
        let mut relay = Relay::start();
        move |job| {
            if signals.is_pending() || stdout_is_closed() {
                return None;
            }
            let relay = relay.as_mut().map_err(cannot_supervise);
            let result = relay.and_then(|relay| run(job, relay, signals));
            show_progress(finished.fetch_add(1, SeqCst) + 1);
            Some(result)
        }
    });
    report::end_progress();
    results
}

/// Whether the reader of our stdout, such as `head`, has gone.
pub fn stdout_is_closed() -> bool {
    STDOUT_IS_BROKEN.load(SeqCst) || platform::stdout_has_no_reader()
}

fn write_to_stdout(line: &[u8]) -> io::Result<()> {
    write_line(io::stdout(), line).inspect_err(|_| STDOUT_IS_BROKEN.store(true, SeqCst))
}

fn write_line(mut stream: impl Write + IsTerminal, line: &[u8]) -> io::Result<()> {
    if stream.is_terminal() {
        report::above_progress(|| stream.write_all(line))
    } else {
        stream.write_all(line)
    }
}

fn run(job: Job, relay: &mut Relay, signals: &Deferred) -> Result<u8> {
    let Job {
        label,
        mut command,
        omitted_errors,
    } = job;
    let (sender, drained) = mpsc::channel();
    let label_into = |sink: fn(&[u8]) -> io::Result<()>, omitted: Vec<String>| {
        let (source, pipe) = io::pipe()?;
        let (label, sender) = (label.clone(), sender.clone());
        thread::Builder::new()
            .spawn(move || sender.send(copy_lines(source, &label, &omitted, sink)))?;
        io::Result::Ok(pipe)
    };
    let stdout = label_into(write_to_stdout, Vec::new()).map_err(cannot_supervise)?;
    let stderr = label_into(|line| write_line(io::stderr(), line), omitted_errors)
        .map_err(cannot_supervise)?;
    let started = command
        .stdin(Stdio::null())
        .stdout(stdout)
        .stderr(stderr)
        .spawn();
    let mut child = started.map_err(|cause| cannot_start(&command, &cause))?;
    // The command holds our ends of the pipes, which must close for the readers to finish.
    drop((command, sender));
    let status = relay.wait(&mut child, None).map_err(cannot_supervise)?;
    let code = status.map_or(1, exit_code);
    // A process that the command has left behind can keep a pipe open. A signal ends that wait.
    loop {
        match drained.recv_timeout(Duration::from_millis(200)) {
            Ok(Err(cause)) if cause.kind() != io::ErrorKind::BrokenPipe => {
                return Err(
                    Code::Write.error(format!("cannot forward the command's output: {cause}"))
                );
            }
            Ok(_) => {}
            Err(mpsc::RecvTimeoutError::Timeout) if !signals.is_pending() => {}
            Err(_) => return Ok(code),
        }
    }
}

/// One write a line, so that lines never mix. If the sink closes, so does the command's pipe.
fn copy_lines(
    source: impl Read,
    label: &str,
    omitted: &[String],
    sink: fn(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut source = BufReader::new(source);
    let mut line = label.as_bytes().to_vec();
    while (&mut source)
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut line)?
        > 0
    {
        if line.last() != Some(&b'\n') {
            line.push(b'\n');
        }
        let text = line[label.len()..].trim_ascii_end();
        if !omitted.iter().any(|omitted| omitted.as_bytes() == text) {
            sink(&line)?;
        }
        line.truncate(label.len());
    }
    Ok(())
}

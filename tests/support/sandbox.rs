//! A scratch machine: its own HOME, a cleared environment, and AWS on loopback.

#[cfg_attr(unix, path = "sandbox/unix.rs")]
#[cfg_attr(windows, path = "sandbox/windows.rs")]
mod platform;

use super::{
    Aws,
    aws::{key_of, secret_of},
    verifier,
};
use serde_json::Value;
use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::RwLock,
    time::SystemTime,
};

pub const BINARY: &str = env!("CARGO_BIN_EXE_kubemoor");

/// From fork to exec, a child holds a copy of every file that any test has open, and kubemoor would
/// take such a copy for a writer. So spawning holds this lock shared, and writing holds it alone.
static OPEN_FILES: RwLock<()> = RwLock::new(());

/// Set only inside the namespaces, so other people's programs cannot run with a network.
pub fn tools() -> String {
    std::env::var("KUBEMOOR_ISOLATED_TOOLS").expect("run this through tests/e2e/run or benches/run")
}

pub struct Sandbox {
    pub aws: Aws,
    /// HOME, and the working directory.
    pub home: PathBuf,
    pub variables: BTreeMap<String, String>,
    _directory: tempfile::TempDir,
}

impl Sandbox {
    /// With the keys of `alice` in the environment, and a cluster `prod`.
    pub fn new() -> Self {
        let mut sandbox = Self::without_keys();
        sandbox.use_keys("alice");
        sandbox
    }

    pub fn without_keys() -> Self {
        let directory = tempfile::TempDir::with_prefix(platform::ROOT_PREFIX).unwrap();
        let root = platform::real_path(directory.path());
        for name in ["home", "bin", "tmp"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        let mut sandbox = Self {
            aws: Aws::start(None),
            home: root.join("home"),
            variables: BTreeMap::new(),
            _directory: directory,
        };
        sandbox.aws.add("prod");
        platform::furnish(&mut sandbox, &root);
        sandbox.set("AWS_ENDPOINT_URL", sandbox.aws.url.clone());
        sandbox.set("AWS_EC2_METADATA_SERVICE_ENDPOINT", sandbox.aws.url.clone());
        sandbox.set("AWS_EC2_METADATA_DISABLED", "true");
        // Over SSH, a login opens no browser on any platform.
        sandbox.set("SSH_CONNECTION", "127.0.0.1 1 127.0.0.1 22");
        sandbox.set("AWS_REGION", "us-east-1");
        sandbox.set("BOTO_CONFIG", root.join("home/.boto").display());
        sandbox
    }

    /// Adds the programs that `.ci/tools` installs.
    pub fn with_tools(mut self) -> Self {
        let tools = tools();
        self.set(
            "PATH",
            self.variables["PATH"].replacen(
                ':',
                &format!(":{tools}/cluster/bin:{tools}/python/bin:"),
                1,
            ) + ":/usr/sbin:/sbin",
        );
        // Most are written in Go, and spend a fifth of their short lives collecting garbage.
        self.set("GOGC", 300);
        self
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.variables.insert(name.to_owned(), value.to_string());
    }

    pub fn use_keys(&mut self, user: &str) {
        self.set("AWS_ACCESS_KEY_ID", key_of(user));
        self.set("AWS_SECRET_ACCESS_KEY", secret_of(&key_of(user)));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let alone = OPEN_FILES.write().unwrap();
        let written = fs::write(&path, content);
        drop(alone);
        written.unwrap();
        platform::keep_private(&path);
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `~/.kube/config`, through a parser that the product does not use.
    #[track_caller]
    pub fn config(&self) -> Value {
        super::files::parse(&self.read(".kube/config"))
    }

    pub fn list(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(directory)).into_iter().flatten();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// Every file under a directory, with its content.
    pub fn files(&self, directory: &str) -> BTreeMap<String, String> {
        let mut found = BTreeMap::new();
        for name in self
            .list(directory)
            .iter()
            .map(|name| format!("{directory}/{name}"))
        {
            // A shim is a link to the program, and not something that it has stored.
            if fs::read_link(self.path(&name)).is_ok_and(|target| target == Path::new(BINARY)) {
                continue;
            }
            match fs::read(self.path(&name)) {
                Ok(content) => {
                    drop(found.insert(name, String::from_utf8_lossy(&content).into_owned()))
                }
                Err(_) => found.extend(self.files(&name)),
            }
        }
        found
    }

    /// A command line, split as a shell would split it. It gets no controlling terminal.
    pub fn command(&self, line: &str) -> Run {
        let words = shlex::split(line).unwrap();
        let program = which::which_in(&words[0], Some(&self.variables["PATH"]), &self.home);
        let mut command =
            Command::new(program.unwrap_or_else(|_| panic!("{} is not installed", words[0])));
        command
            .args(&words[1..])
            .env_clear()
            .envs(&self.variables)
            .current_dir(&self.home);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        platform::detach(&mut command);
        Run {
            command,
            input: None,
            line: line.to_owned(),
        }
    }

    pub fn kubemoor(&self, arguments: &str) -> Run {
        self.command(&format!("kubemoor {arguments}"))
    }

    pub fn sh(&self, script: &str) -> Run {
        self.command("sh -c").arg(script)
    }

    /// Who a token for `prod` with these further arguments is for.
    #[track_caller]
    pub fn identity(&self, arguments: &str) -> String {
        self.kubemoor(&format!("token --cluster-name prod {arguments}"))
            .ok()
            .identity()
    }
}

pub struct Run {
    pub command: Command,
    input: Option<Vec<u8>>,
    line: String,
}

pub struct Running {
    pub child: Child,
    line: String,
}

impl Run {
    pub fn arg(mut self, word: &str) -> Self {
        self.command.arg(word);
        self
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.command.env(name, value.to_string());
        self
    }

    pub fn unset(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn directory(mut self, directory: &Path) -> Self {
        self.command.current_dir(directory);
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        Self {
            input: Some(input.into()),
            ..self
        }
    }

    pub fn spawn(mut self) -> Running {
        let shared = OPEN_FILES.read().unwrap();
        let spawned = self.command.spawn();
        drop(shared);
        let mut child = spawned.unwrap();
        if let (Some(input), Some(mut stdin)) = (self.input, child.stdin.take()) {
            std::thread::spawn(move || stdin.write_all(&input));
        }
        Running {
            child,
            line: self.line,
        }
    }

    pub fn run(self) -> Outcome {
        self.spawn().finish()
    }

    #[track_caller]
    pub fn ok(self) -> Outcome {
        self.run().exits(0)
    }

    /// Fails as every failure must: this code, one error with a hint, no secret, and an empty stdout.
    #[track_caller]
    pub fn fails_with(self, code: i32) -> Outcome {
        let outcome = self.run().exits(code).keeps_secrets();
        assert!(outcome.stdout.is_empty(), "{outcome}");
        assert!(
            outcome
                .stderr
                .lines()
                .filter(|line| line.starts_with("error: "))
                .count()
                == 1
                && outcome.stderr.contains("\nhint: "),
            "{outcome}"
        );
        outcome
    }

    /// As [`Self::fails_with`], and the error has this text, such as a name or a path.
    #[track_caller]
    pub fn fails(self, code: i32, text: &str) -> Outcome {
        self.fails_with(code).says(text)
    }

    /// Succeeds without writing any of the user's files in its directory, even with the same content.
    #[track_caller]
    pub fn changes_no_file(self) -> Outcome {
        let directory = self.command.get_current_dir().unwrap().to_owned();
        let before = users_files(&directory);
        let outcome = self.ok();
        assert!(
            users_files(&directory) == before,
            "a file was written\n{outcome}"
        );
        outcome
    }

    /// For a command that prints before it fails.
    #[track_caller]
    pub fn ends(self, code: i32, text: &str) -> Outcome {
        self.run().exits(code).says(text)
    }
}

/// Each file's time and content, apart from kubemoor's own cache, state and locks.
fn users_files(directory: &Path) -> BTreeMap<PathBuf, (SystemTime, Vec<u8>)> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.ends_with(".cache")
            || path.ends_with(".local")
            || path.to_string_lossy().ends_with(".kubemoor-lock")
        {
            continue;
        }
        if path.is_dir() {
            found.extend(users_files(&path));
        } else {
            let modified = path.metadata().unwrap().modified().unwrap();
            found.insert(path.clone(), (modified, fs::read(path).unwrap()));
        }
    }
    found
}

impl Running {
    pub fn finish(self) -> Outcome {
        let output = self.child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            code: platform::exit_code(output.status),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            line: self.line,
        }
    }
}

pub struct Outcome {
    /// Negative for a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    line: String,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            formatter,
            "$ {}\nexit {}\n--- stdout\n{}\n--- stderr\n{}",
            self.line, self.code, self.stdout, self.stderr
        )
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit {code}\n{self}");
        self
    }

    /// On either stream, however its lines are wrapped.
    pub fn mentions(&self, text: &str) -> bool {
        let flat = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        flat(&format!("{}\n{}", self.stdout, self.stderr)).contains(&flat(text))
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.mentions(text), "expected {text:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.mentions(text), "did not expect {text:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn without_warning(self) -> Self {
        self.never_says("warning")
    }

    /// Neither plainly, nor as base64 at any of its three alignments. A token on stdout is allowed.
    #[track_caller]
    pub fn keeps_secrets(self) -> Self {
        let words = self
            .stdout
            .split(['"', '\n'])
            .filter(|word| !word.starts_with("k8s-aws-v1."));
        let shown = words.collect::<String>() + &self.stderr;
        for mark in [
            "SECRET/",
            "SECRET-",
            "SECRET+",
            "SECRET in",
            "U0VDUkVU",
            "NFQ1JFV",
            "TRUNSRV",
        ] {
            assert!(!shown.contains(mark), "a secret shows\n{self}");
        }
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON\n{self}"))
    }

    #[track_caller]
    pub fn token(&self) -> String {
        self.json()["status"]["token"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn identity(&self) -> String {
        verifier::verify(&self.token(), "prod").unwrap()
    }
}

//! What a release offers to a machine without Rust, served on loopback. `packaging/verify` packs the
//! binary and runs these tests.

use crate::support::{files::parse, *};
use std::{
    io::Write,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    sync::{Arc, Mutex},
};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const VERSION: &str = env!("CARGO_PKG_VERSION");
const LINUX: &str = "x86_64-unknown-linux-gnu";
const OLD_BINARY: &str = "the binary that was installed before";

#[derive(Clone, Copy, Debug)]
enum Fault {
    None,
    /// A valid tarball arrives, but not the one in SHA256SUMS.
    OtherContent,
    CutDownload,
    /// The server gives no length, so only the checksum shows that the end is missing.
    SilentlyCutDownload,
    NoChecksums,
    EmptyChecksums,
    /// The right files arrive, but after a redirect to plain HTTP.
    RedirectWithoutTls,
}

struct Release {
    /// A machine with neither kubemoor nor Rust. Its `release` directory is what is served.
    sandbox: Sandbox,
    repository: String,
    fault: Arc<Mutex<Fault>>,
}

/// The folder with the packages for this machine.
fn dist() -> String {
    std::env::var("KUBEMOOR_DIST").expect("run this through packaging/verify")
}

fn tarball(target: &str) -> String {
    format!("kubemoor-{VERSION}-{target}.tar.gz")
}

fn response(folder: PathBuf, request: &http::Request, fault: Fault) -> Option<Vec<u8>> {
    let released = format!("/project/releases/download/v{VERSION}/");
    let path = &request.path;
    let name = (path.strip_prefix(&released)).or(path.strip_prefix("/moved/"))?;
    if matches!(fault, Fault::RedirectWithoutTls) && *path == format!("{released}SHA256SUMS") {
        let location = format!("location: http://{}/moved/{name}", request.header("host"));
        let head = format!("HTTP/1.1 302 Found\r\nconnection: close\r\n{location}\r\n\r\n");
        return Some(head.into_bytes());
    }
    let mut body = std::fs::read(folder.join(name)).ok()?;
    let mut length = format!("content-length: {}\r\n", body.len());
    match (fault, name.ends_with(".tar.gz")) {
        // This byte belongs to gzip's time stamp.
        (Fault::OtherContent, true) => body[4] ^= 1,
        (Fault::CutDownload, true) => body.truncate(body.len() / 2),
        (Fault::SilentlyCutDownload, true) => {
            body.truncate(body.len() - 1);
            length.clear();
        }
        (Fault::NoChecksums, _) if name == "SHA256SUMS" => return None,
        (Fault::EmptyChecksums, _) if name == "SHA256SUMS" => (body, length) = Default::default(),
        _ => {}
    }
    let head = format!("HTTP/1.1 200 OK\r\nconnection: close\r\n{length}\r\n");
    Some([head.into_bytes(), body].concat())
}

impl Release {
    /// The tarball for Linux is the real one. Those of the other platforms hold a script.
    fn serve() -> Self {
        let sandbox = Sandbox::without_keys();
        let fault = Arc::new(Mutex::new(Fault::None));
        let (folder, current) = (sandbox.path("release"), fault.clone());
        let port = http::listen(move |mut stream| {
            let request = http::read_request(&mut stream)?;
            let found = response(folder.clone(), &request, *current.lock().unwrap());
            let missing = b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n";
            stream.write_all(found.as_deref().unwrap_or(missing))
        });
        let repository = format!("http://127.0.0.1:{port}/project");
        let script = r#"mkdir release
            for name in kubemoor-$VERSION-{x86_64,aarch64}-{unknown-linux-gnu,apple-darwin,pc-windows-msvc}; do
              mkdir -p $name/bin
              printf '#!/bin/sh\necho %s\n' $name | tee $name/bin/kubemoor{,.exe}
              chmod +x $name/bin/*
              tar -czf release/$name.tar.gz --owner=501 --remove-files $name
            done
            cp "$DIST"/*.tar.gz release
            "$CHECKOUT/packaging/release" release "$REPOSITORY"
            rm ../bin/kubemoor
            ! command -v kubemoor cargo rustc"#;
        (sandbox.command("bash -ec").arg(script))
            .env("VERSION", VERSION)
            .env("DIST", dist())
            .env("CHECKOUT", CHECKOUT)
            .env("REPOSITORY", &repository)
            .ok();
        Self {
            sandbox,
            repository,
            fault,
        }
    }

    fn url(&self, file: &str) -> String {
        format!("{}/releases/download/v{VERSION}/{file}", self.repository)
    }

    fn install_script(&self) -> Run {
        let line = format!("curl -fsSL {} | sh", self.url("install.sh"));
        self.sandbox.sh(&line)
    }

    /// No bad download may touch `binary`, or leave anything beside it.
    fn keeps_the_old_binary(&self, binary: &str, install: impl Fn() -> Run) {
        let (directory, name) = binary.rsplit_once('/').unwrap();
        self.sandbox.write(binary, OLD_BINARY);
        for (fault, cause) in [
            (Fault::OtherContent, "checksum"),
            (Fault::CutDownload, "download"),
            (Fault::SilentlyCutDownload, "checksum"),
            (Fault::NoChecksums, "download"),
            (Fault::EmptyChecksums, "checksum"),
            (Fault::RedirectWithoutTls, "redirect"),
        ] {
            *self.fault.lock().unwrap() = fault;
            install().ends(1, cause);
            assert_eq!(self.sandbox.read(binary), OLD_BINARY, "{fault:?}");
            assert_eq!(self.sandbox.list(directory), [name], "{fault:?}");
        }
        *self.fault.lock().unwrap() = Fault::None;
    }
}

/// Runs the README's first example after `setup`, and checks its token.
fn try_the_readme(sandbox: &Sandbox, setup: &str) {
    let blocks = include_str!("../../README.md").split("```sh\n").skip(1);
    let example = blocks
        .flat_map(|block| block.split("```").next().unwrap().split("\n\n"))
        .find(|commands| commands.contains("kubemoor token"));
    let outcome = sandbox.sh(&format!("{setup}\n{}", example.unwrap())).ok();
    assert!(outcome.token().starts_with("k8s-aws-v1."));
}

#[test]
#[ignore = "needs the packages; packaging/verify runs it"]
fn the_script_installs_a_binary_that_runs_the_readmes_example() {
    let release = Release::serve();
    release.keeps_the_old_binary(".local/bin/kubemoor", || release.install_script());
    release.install_script().ok();
    try_the_readme(&release.sandbox, "PATH=$HOME/.local/bin");

    let install = release.install_script();
    let printed = install.env("KUBEMOOR_INSTALL_DIR", "-it's $here").ok();
    try_the_readme(&release.sandbox, printed.stdout.lines().last().unwrap());
}

#[test]
#[ignore = "needs the packages; packaging/verify runs it"]
fn the_script_chooses_the_platform_and_does_nothing_if_it_is_cut_short() {
    let release = Release::serve();
    let sandbox = &release.sandbox;
    let script = sandbox.read("release/install.sh");
    // A word that is cut can be another command, as `find` is the start of `find_target`.
    let cuts = script.match_indices(['_', '\n']).map(|(length, _)| length);
    for length in cuts.filter(|length| *length < script.trim_end().len()) {
        let outcome = sandbox.command("sh").stdin(&script[..length]).run();
        assert_eq!(outcome.stdout, "", "{length}");
        assert!(!sandbox.path(".local").exists(), "{length}");
    }

    sandbox.script("uname", r#"[ "$1" = -s ] && echo $SYSTEM || echo $MACHINE"#);
    let on = |system: &str, machine: &str| {
        let install = release.install_script();
        install.env("SYSTEM", system).env("MACHINE", machine)
    };
    on("Darwin", "arm64").ends(0, "aarch64-apple-darwin");
    let installed = sandbox.path(".local/bin/kubemoor").metadata().unwrap();
    assert_eq!(installed.uid(), 0, "the archive's owner owns the binary");
    sandbox.script("sysctl", "echo $IS_UNDER_ROSETTA");
    for (answer, target) in [(0, "x86_64-apple-darwin"), (1, "aarch64-apple-darwin")] {
        let intel = on("Darwin", "x86_64");
        intel.env("IS_UNDER_ROSETTA", answer).ends(0, target);
    }
    on("Linux", "aarch64").ends(0, "aarch64-unknown-linux-gnu");
    on("MINGW64_NT-10.0", "x86_64").ends(0, "x86_64-pc-windows-msvc");
    on("Linux", "riscv64").fails(1, "riscv64");
    on("FreeBSD", "amd64").fails(1, "FreeBSD");
}

#[test]
#[ignore = "needs the packages; packaging/verify runs it"]
fn the_script_needs_only_wget_and_a_folder_with_one_platform() {
    let release = Release::serve();
    let sandbox = &release.sandbox;
    let setup = format!(
        r#"set -e; rm release/*; cp "$DIST"/*.tar.gz release
        {CHECKOUT}/packaging/release release {}
        for name in sh wget uname mkdir mktemp rm mv chmod sed grep tar gzip sha256sum; do
          ln -s "$(command -v $name)" ../bin
        done"#,
        release.repository
    );
    sandbox.sh(&setup).env("DIST", dist()).ok();
    assert!(!sandbox.path("release/kubemoor.rb").exists());
    let line = format!("wget -qO- {} | sh", release.url("install.sh"));
    let install = || (sandbox.sh(&line)).env("PATH", sandbox.path("../bin").display());
    release.keeps_the_old_binary(".local/bin/kubemoor", install);
    install().ok();
    try_the_readme(sandbox, "PATH=$HOME/.local/bin");

    sandbox.command("mv ../bin/wget ../bin/real-wget").ok();
    let note = "wget: note: TLS certificate validation not implemented";
    sandbox.script("wget", &format!(r#"echo {note} >&2; exec real-wget "$@""#));
    install().fails(1, "install curl");
    sandbox.command("ln -s /usr/bin/curl ../bin").ok();
    install().ok();
}

#[test]
#[ignore = "needs the packages; packaging/verify runs it"]
fn the_script_replaces_a_running_binary_and_says_why_it_cannot_install() {
    let mut release = Release::serve();
    release.sandbox.use_keys("alice");
    let sandbox = &release.sandbox;
    let line = format!("curl -fsSL {} | sh", release.url("install.sh"));
    let upgrade_while_running = format!(
        "{line} && .local/bin/kubemoor run --cluster-name prod -- sh -c '{line}' >upgraded"
    );
    sandbox.sh(&upgrade_while_running).ok();
    assert!(sandbox.read("upgraded").starts_with("Installed kubemoor"));

    for (option, cause) in [("ro", "cannot write"), ("noexec", "does not run here")] {
        let mounted = format!("mount -t tmpfs -o {option} none .local/bin && {line}");
        (sandbox.command("unshare --mount sh -c").arg(&mounted)).fails(1, cause);
    }
    let mirror = release.repository.replace("//", "//me:SECRET-password@");
    let install = release.install_script().env("KUBEMOOR_REPOSITORY", mirror);
    install
        .env("KUBEMOOR_VERSION", "v0.0.0")
        .fails(1, "/v0.0.0/");
}

#[test]
#[ignore = "needs the packages; packaging/verify runs it"]
fn the_actions_step_puts_the_binary_on_the_path_of_later_steps() {
    let release = Release::serve();
    let sandbox = &release.sandbox;
    let action = parse(include_str!("../../action.yml"));
    let [step] = &action["runs"]["steps"].as_array().unwrap()[..] else {
        panic!("the action's steps have changed")
    };
    let run_step = || {
        let mut run = (sandbox.command("bash -eo pipefail -c"))
            .arg(step["run"].as_str().unwrap())
            .env("GITHUB_ACTION_PATH", CHECKOUT)
            .env("GITHUB_PATH", sandbox.path("later-path").display())
            .env("RUNNER_TEMP", sandbox.path("runner").display());
        for (name, value) in step["env"].as_object().unwrap() {
            let value = value.as_str().unwrap().replace("${{ inputs.version }}", "");
            let value = value.replace("${{ inputs.repository }}", &release.repository);
            run = run.env(name, value);
        }
        run
    };
    release.keeps_the_old_binary("runner/kubemoor/kubemoor", run_step);
    assert!(!sandbox.path("later-path").exists());
    run_step().ok();
    try_the_readme(sandbox, "PATH=$(cat later-path)");
}

#[test]
#[ignore = "needs the packages; packaging/verify runs it"]
fn the_formula_and_the_binstall_metadata_name_what_is_served() {
    let release = Release::serve();
    let sandbox = &release.sandbox;
    let strings = |text: &str, before: &str| -> Vec<String> {
        let rests = text.split(before).skip(1);
        let values = rests.map(|rest| rest.split('"').next().unwrap().to_owned());
        values.collect()
    };
    let formula = sandbox.read("release/kubemoor.rb");
    let (urls, checksums) = (strings(&formula, "url \""), strings(&formula, "sha256 \""));
    assert_eq!((urls.len(), checksums.len()), (4, 4));
    for (url, checksum) in urls.iter().zip(checksums) {
        let served = sandbox.sh(&format!("curl -fsS {url} | sha256sum")).ok();
        assert_eq!(served.stdout, format!("{checksum}  -\n"), "{url}");
    }

    let [url, binary] = ["pkg-url", "bin-dir"].map(|key| {
        strings(include_str!("../../Cargo.toml"), &format!("{key} = \""))[0]
            .replace("{ repo }", &release.repository)
            .replace("{ name }", "kubemoor")
            .replace("{ bin }{ binary-ext }", "kubemoor")
            .replace("{ version }", VERSION)
            .replace("{ target }", LINUX)
    });
    let unpack = format!("curl -fsS {url} | tar -xz && {binary} --version");
    sandbox.sh(&unpack).ends(0, VERSION);
    for file in strings(&formula, ".install \"") {
        let path = format!("kubemoor-{VERSION}-{LINUX}/{file}");
        assert!(sandbox.path(&path).is_file(), "{path}");
    }
}

#[test]
#[ignore = "needs the packages; packaging/verify runs it"]
fn the_images_user_can_write_a_kubeconfig_in_its_root_file_system() {
    let Release { mut sandbox, .. } = Release::serve();
    sandbox.use_keys("alice");
    sandbox.set("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin");
    let context = format!("{CHECKOUT}/packaging/image-context context");
    let unpack = "mkdir -m 755 root && tar -xpf context/root-amd64.tar -C root";
    (sandbox.sh(&format!("{context} release/{} && {unpack}", tarball(LINUX)))).ok();
    let in_image = |arguments: &str| {
        let line = format!("chroot --userspec=65532:65532 root kubemoor {arguments}");
        sandbox.command(&line).env("HOME", "/home/nonroot")
    };
    in_image("config add --cluster-name prod").ok();
    let kubeconfig = sandbox.read("root/home/nonroot/.kube/config");
    assert!(kubeconfig.contains("command: kubemoor"));
    let token = in_image("token --cluster-name prod").ok();
    assert_eq!(token.identity(), aws::user("alice"));
}

#[test]
#[ignore = "needs the packages; packaging/verify runs it"]
fn powershell_installs_the_binary_for_windows() {
    let release = Release::serve();
    let sandbox = &release.sandbox;
    let directory = "it's [here]";
    let powershell = |line: &str| {
        let tools = sandbox::tools();
        (sandbox.command(&format!("{tools}/powershell/bin/pwsh -NoProfile -Command")))
            .arg(line)
            .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", 1)
            .env("POWERSHELL_TELEMETRY_OPTOUT", 1)
            .env("POWERSHELL_UPDATECHECK", "Off")
            .env("PROCESSOR_ARCHITECTURE", "ARM64")
            .env("KUBEMOOR_INSTALL_DIR", directory)
    };
    let install = || powershell(&format!("irm {} | iex", release.url("install.ps1")));
    release.keeps_the_old_binary(&format!("{directory}/kubemoor.exe"), install);
    sandbox.write(&format!("{directory}/.kubemoor-earlier/old.exe"), "");
    let printed = install().ok().stdout;
    assert_eq!(sandbox.list(directory), ["kubemoor.exe"]);
    let advice = printed.lines().last().unwrap();
    powershell(&format!("{advice}; kubemoor.exe")).ends(0, "aarch64-pc-windows-msvc");
}

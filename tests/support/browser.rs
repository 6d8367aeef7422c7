//! A scripted browser. The program in `BROWSER` only notes its link, and the test then follows it.

#![cfg(unix)]

use super::{Aws, Sandbox, eventually};
use std::{
    cell::Cell,
    io::{Read, Write},
    net::TcpStream,
    path::PathBuf,
};

pub struct Browser {
    aws: Aws,
    log: PathBuf,
    tabs_seen: Cell<usize>,
}

impl Browser {
    /// Makes the sandbox a desktop with this browser, so that a login uses the authorization code flow.
    pub fn install(sandbox: &mut Sandbox) -> Self {
        let log = sandbox.path("../tabs");
        let noise = "echo 'browser noise'; echo 'browser noise' >&2";
        sandbox.script(
            "browser",
            &format!("{noise}; echo \"$*\" >>'{}'", log.display()),
        );
        sandbox.set("BROWSER", sandbox.path("../bin/browser").display());
        sandbox.set("DISPLAY", ":scripted");
        sandbox.variables.remove("SSH_CONNECTION");
        Self {
            aws: sandbox.aws.clone(),
            log,
            tabs_seen: Cell::new(0),
        }
    }

    /// The arguments of each start of the browser.
    pub fn tabs(&self) -> Vec<String> {
        let log = std::fs::read_to_string(&self.log).unwrap_or_default();
        log.lines().map(str::to_owned).collect()
    }

    /// Waits until the browser is started once more, and gives the link.
    #[track_caller]
    pub fn next_tab(&self) -> String {
        let index = self.tabs_seen.replace(self.tabs_seen.get() + 1);
        eventually("a browser tab opens", || self.tabs().len() > index);
        self.tabs().swap_remove(index)
    }

    /// Waits for the next tab, approves the login there, and follows the redirect.
    #[track_caller]
    pub fn approve(&self, person: &'static str) {
        let page = get(&self.answer(&self.next_tab(), Some(person)));
        assert!(page.contains(" 200 "), "{page}");
    }

    /// Waits for the next tab, and refuses consent there.
    #[track_caller]
    pub fn refuse(&self) {
        get(&self.answer(&self.next_tab(), None));
    }

    /// Where the portal redirects to, once `person` has approved the login of `link` or nobody has.
    #[track_caller]
    pub fn answer(&self, link: &str, person: Option<&'static str>) -> String {
        assert!(
            link.starts_with(&format!("{}/authorize?", self.aws.url)),
            "{link}"
        );
        self.aws.state().approved_by = person;
        let page = get(link);
        let location = page
            .lines()
            .find_map(|line| line.strip_prefix("location: "));
        location.unwrap_or_else(|| panic!("{page}")).to_owned()
    }
}

/// The address and the path of a link, which must be on loopback.
pub fn split(link: &str) -> (&str, &str) {
    assert!(link.starts_with("http://127.0.0.1:"), "{link}");
    let rest = &link["http://".len()..];
    rest.split_at(rest.find('/').unwrap())
}

/// The whole response, with its status line.
pub fn get(link: &str) -> String {
    let (address, path) = split(link);
    let mut stream = TcpStream::connect(address).unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

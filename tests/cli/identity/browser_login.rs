//! `login` with a browser, and `login --start-url`.

use crate::{
    support::{
        aws::*,
        browser::{self, Browser},
        files::SSO_URL,
        http::Response,
        setups::sso_profile,
        *,
    },
    transcript::*,
};
use std::{
    net::TcpStream,
    sync::{Arc, Mutex},
};

const CONFIG: &str = ".aws/config";
const FIRST_LOGIN: &str =
    "login --start-url https://corp.awsapps.com/start --sso-region us-east-1 --sso-session corp";
const SECTION: &str = "[sso-session corp]
sso_start_url = https://corp.awsapps.com/start
sso_region = us-east-1
sso_registration_scopes = sso:account:access
";
const PROFILE: &str =
    "[profile dev]\nsso_session = corp\nsso_account_id = 111122223333\nsso_role_name = dev\n";

fn desktop() -> (Sandbox, Browser) {
    let mut sandbox = Sandbox::without_keys();
    let browser = Browser::install(&mut sandbox);
    (sandbox, browser)
}

/// With no browser, and with every device code approved.
fn over_ssh() -> Sandbox {
    let sandbox = Sandbox::without_keys();
    sandbox.aws.state().approved_by = Some("sam");
    sandbox
}

#[test]
fn a_first_login_adds_the_section_and_a_second_changes_nothing_in_it() {
    let (sandbox, browser) = desktop();
    let login = sandbox.kubemoor(&format!("-v {FIRST_LOGIN}")).spawn();
    let link = browser.next_tab();
    let callback = browser.answer(&link, Some("sam"));
    let (listener, _) = browser::split(&callback);
    let _silent = TcpStream::connect(listener).unwrap();
    assert!(browser::get(&format!("http://{listener}/favicon.ico")).contains(" 404 "));
    assert!(sandbox.files(".aws").is_empty());
    let page = browser::get(&callback);
    let outcome = login.finish().exits(0).keeps_secrets();
    assert_eq!(outcome.says(&link).never_says("browser noise").stdout, "");
    assert!(!(page + &link).contains("SECRET"));
    assert_eq!(
        (sandbox.read(CONFIG), sandbox.mode(CONFIG)),
        (SECTION.to_owned(), 0o600)
    );

    sandbox.write(CONFIG, format!("{SECTION}{PROFILE}"));
    assert_eq!(sandbox.identity("--profile dev"), session("dev", "sam"));
    let login = sandbox
        .kubemoor(&FIRST_LOGIN.replace("/start ", "/start/# "))
        .spawn();
    browser.approve("kim");
    login.finish().exits(0);
    assert_eq!(sandbox.read(CONFIG), format!("{SECTION}{PROFILE}"));
    assert_eq!(sandbox.identity("--profile dev"), session("dev", "kim"));
    assert_eq!(sandbox.aws.calls("RegisterClient").len(), 1);
}

#[test]
fn a_url_from_the_address_bar_works_and_commands_without_flags_point_to_the_session() {
    let sandbox = over_ssh();
    sandbox.kubemoor("login").fails(65, "--start-url");
    let copied = FIRST_LOGIN.replace("/start ", "/start/#/?tab=accounts ");
    sandbox.kubemoor(&copied).ok();
    assert_eq!(sandbox.read(CONFIG), SECTION);
    assert_eq!(sandbox.aws.state().oidc.start_urls, [SSO_URL]);

    let sync = sandbox.kubemoor("config sync --all-regions");
    sync.fails(65, "add --sso-session; available sessions: `corp`");
    let bare = sandbox.kubemoor("login").fails(65, "or run: ");
    sandbox
        .sh(bare.stderr.split("or run: ").nth(1).unwrap())
        .ok();
}

#[test]
fn logins_at_once_each_get_a_port_and_add_each_section_once() {
    let (sandbox, browser) = desktop();
    let other = FIRST_LOGIN.replace("session corp", "session other");
    let logins = [FIRST_LOGIN, FIRST_LOGIN, &other].map(|line| sandbox.kubemoor(line).spawn());
    let callbacks = [(); 3].map(|()| browser.answer(&browser.next_tab(), Some("sam")));
    for callback in callbacks {
        browser::get(&callback);
    }
    for login in logins {
        login.finish().exits(0);
    }
    let config = sandbox.read(CONFIG);
    let counts = ["corp]", "other]"].map(|name| config.matches(name).count());
    assert_eq!(counts, [1, 1]);
}

#[test]
fn a_wrong_state_a_refusal_and_a_kill_lose_nothing() {
    let _transcript = Transcript::start();
    let (sandbox, browser) = desktop();
    sandbox.write(CONFIG, format!("[profile dev]\n{}", sso_profile("")));
    sandbox.sso_login("corp", "kim", 3600, true);
    let before = sandbox.files(".aws");
    let new_session = FIRST_LOGIN.replace("session corp", "session new");
    for line in ["login --sso-session corp", &new_session] {
        let login = sandbox.kubemoor(line).spawn();
        let callback = browser.answer(&browser.next_tab(), Some("sam"));
        assert!(browser::get(&format!("{callback}x")).contains(" 400 "));
        let outcome = login.finish().exits(66).keeps_secrets();
        outcome.recorded_from("error: ");

        let login = sandbox.kubemoor(line).spawn();
        browser.refuse();
        login.finish().exits(67).recorded_from("error: ");

        let login = sandbox.kubemoor(line).spawn();
        browser.next_tab();
        login.signal(rustix::process::Signal::KILL);
        login.finish().exits(-9);
        assert_eq!(sandbox.files(".aws"), before);
    }
    assert!(sandbox.aws.calls("CreateToken").is_empty());
    assert_eq!(sandbox.identity("--profile dev"), session("dev", "kim"));
}

#[test]
fn a_code_that_aws_repeats_in_an_error_is_masked() {
    let (sandbox, browser) = desktop();
    sandbox.aws.state().echoing = vec!["CreateToken"];
    let login = sandbox.kubemoor(&format!("-v {FIRST_LOGIN}")).spawn();
    browser.approve("sam");
    let outcome = login.finish().exits(67).keeps_secrets();
    outcome.says(&format!("The request held{}", " [masked]".repeat(6)));
    assert!(sandbox.files(".aws").is_empty());
}

#[test]
fn after_an_unfinished_login_the_stored_registration_is_replaced() {
    let (sandbox, browser) = desktop();
    let registrations_after = |approves: bool| {
        let login = sandbox.kubemoor(FIRST_LOGIN).spawn();
        if approves {
            browser.approve("sam");
        } else {
            browser.next_tab();
            login.signal(rustix::process::Signal::INT);
        }
        login.finish();
        sandbox.aws.calls("RegisterClient").len()
    };
    assert_eq!(
        [true, false, true, true].map(registrations_after),
        [1, 1, 2, 2]
    );
}

#[test]
fn the_device_code_is_used_when_asked_for_over_ssh_and_with_no_display() {
    let _transcript = Transcript::start();
    let (sandbox, browser) = desktop();
    sandbox.aws.state().approved_by = Some("sam");
    let login = || sandbox.kubemoor(FIRST_LOGIN);
    let mut runs = vec![
        login().arg("--use-device-code"),
        login().env("SSH_CONNECTION", "127.0.0.1 1 127.0.0.1 22"),
    ];
    if cfg!(target_os = "linux") {
        runs.push(login().unset("DISPLAY"));
    }
    for run in runs {
        run.ok().says(" WXYZ-1234");
        // The user code stays out of the browser's arguments.
        assert_eq!(browser.next_tab(), "https://device.sso.test/");
    }
    login()
        .arg("--use-device-code")
        .arg("--no-browser")
        .ok()
        .recorded();
}

#[test]
fn the_desktops_opener_or_the_command_in_browser_gets_the_link() {
    let (mut sandbox, browser) = desktop();
    sandbox.variables.remove("BROWSER");
    let mut cases = vec![
        ("my browser", "BROWSER=\"$HOME/../bin/my browser\"", ""),
        (
            "firefox",
            "BROWSER='absent:firefox -P work --url=%s'",
            "-P work --url=",
        ),
    ];
    if cfg!(target_os = "macos") {
        cases.push(("open", "", ""));
    } else {
        // Each opener is preferred to the one before it.
        let wsl = "DISPLAY= WSL_DISTRO_NAME=Debian";
        cases.extend([
            ("x-www-browser", "", ""),
            ("gio", "", "open "),
            ("xdg-open", "DISPLAY= WAYLAND_DISPLAY=scripted", ""),
            ("rundll32.exe", wsl, "url.dll,FileProtocolHandler "),
            ("wslview", wsl, ""),
        ]);
    }
    for (program, variables, arguments) in cases {
        sandbox.script("opener", &format!("exec browser '{program}' \"$@\""));
        std::fs::rename(
            sandbox.path("../bin/opener"),
            sandbox.path("../bin").join(program),
        )
        .unwrap();
        // This PATH has none of the machine's own openers.
        let login = sandbox.sh(&format!(
            "PATH=$HOME/../bin {variables} kubemoor {FIRST_LOGIN}"
        ));
        let login = login.spawn();
        let tab = browser.next_tab();
        let link = tab.strip_prefix(&format!("{program} {arguments}"));
        browser::get(&browser.answer(link.expect(&tab), Some("sam")));
        login.finish().exits(0);
    }
}

#[test]
fn with_no_browser_the_printed_link_completes_the_login() {
    let (sandbox, browser) = desktop();
    let login = sandbox.sh(&format!("kubemoor {FIRST_LOGIN} --no-browser 2>said"));
    sandbox.write("said", "");
    let login = login.spawn();
    eventually("the link is printed", || {
        sandbox.read("said").ends_with('\n')
    });
    let said = sandbox.read("said");
    let link = said.split_whitespace().last().unwrap();
    browser::get(&browser.answer(link, Some("sam")));
    login.finish().exits(0);
    assert!(browser.tabs().is_empty());
}

#[test]
fn the_section_is_appended_through_links_and_keeps_the_mode_and_every_byte() {
    let old = "\u{feff}# mine\r\n[default]\r\nregion : eu-west-1  ";
    let new = format!("{old}\r\n\r\n{}", SECTION.replace('\n', "\r\n"));
    for link in ["ln -s ../dotfiles/aws", "ln dotfiles/aws"] {
        let sandbox = over_ssh();
        sandbox.write("dotfiles/aws", old);
        sandbox.chmod("dotfiles/aws", 0o640);
        sandbox.sh(&format!("mkdir .aws && {link} {CONFIG}")).ok();
        sandbox.kubemoor(FIRST_LOGIN).ok();
        assert_eq!(
            [sandbox.read(CONFIG), sandbox.read("dotfiles/aws")],
            [new.as_str(); 2]
        );
        assert_eq!(sandbox.mode(CONFIG), 0o640);
        assert_eq!(sandbox.list("dotfiles"), ["aws"]);
    }
}

#[test]
fn a_bad_start_url_name_or_config_adds_nothing() {
    let _transcript = Transcript::start();
    let sandbox = over_ssh();
    sandbox.write(CONFIG, SECTION);
    let login = |url: &str, name: &str| {
        let run = sandbox.kubemoor("login --start-url").arg(url);
        run.arg("--sso-session").arg(name)
    };
    let in_region = |url, name| login(url, name).arg("--sso-region=us-east-1");
    in_region("https://mistyped.awsapps.com/start", "new").refused(65);
    in_region("https://other.awsapps.com/start", "corp").refused(64);
    login(SSO_URL, "corp")
        .arg("--sso-region=eu-west-1")
        .refused(64);
    login(SSO_URL, "new").refused(64);
    in_region(SSO_URL, "x]\n[default").refused(64);
    for url in [
        "https://corp.awsapps.com/start#\n[default]",
        "https://corp.awsapps.com/start#[default]",
        "https://me:SECRET-word@corp.awsapps.com/start",
        "http://corp.awsapps.com/start",
    ] {
        in_region(url, "new").refused(64);
    }
    login(SSO_URL, "new")
        .arg("--sso-region=a\n[default]")
        .refused(64);
    sandbox.chmod(CONFIG, 0o400);
    let refusal = in_region(SSO_URL, "new").refused(73);
    assert_eq!(Vec::from_iter(sandbox.files(".aws").values()), [SECTION]);
    assert!(sandbox.aws.calls("CreateToken").is_empty());

    let (_, lines) = refusal.stderr.split_once("again:\n").unwrap();
    sandbox.chmod(CONFIG, 0o600);
    sandbox.write(CONFIG, format!("{SECTION}{}", lines.replace("  ", "")));
    sandbox.chmod(CONFIG, 0o400);
    in_region(SSO_URL, "new").ok();
}

#[test]
fn a_vanity_start_url_is_followed_once_and_only_to_aws() {
    let _transcript = Transcript::start();
    const PORTAL: &str = "https://ssoins-1.portal.eu-west-1.app.aws";
    let (mut sandbox, browser) = desktop();
    let location = Arc::new(Mutex::new(String::new()));
    let served = location.clone();
    let vanity = http::serve(pki::SHARED.server(&["127.0.0.1"]), move |request| {
        match (request.method.as_str(), served.lock().unwrap().as_str()) {
            ("HEAD", _) => Response::new(405, ""),
            (_, "") => Response::new(200, ""),
            (_, location) => Response::new(302, "").header("location", location),
        }
    });
    sandbox.set(
        "AWS_CA_BUNDLE",
        sandbox.write("ca.pem", pki::SHARED.pem()).display(),
    );
    let login = |leading_to: &str| {
        *location.lock().unwrap() = leading_to.to_owned();
        sandbox.kubemoor(&format!("login --start-url {vanity} --sso-session corp"))
    };
    login("").refused(65);
    login(&vanity).refused(65);
    login("http://corp.awsapps.com/start").refused(65);
    login(PORTAL).arg("--sso-region=us-east-1").refused(64);
    assert!(sandbox.files(".aws").is_empty());

    let running = login(&format!("{PORTAL}/?from=vanity")).spawn();
    browser.approve("sam");
    running.finish().exits(0);
    let section = SECTION
        .replace(SSO_URL, &vanity)
        .replace("us-east-1", "eu-west-1");
    assert_eq!(sandbox.read(CONFIG), section);
    login(PORTAL).arg("--use-device-code").ok();
    assert_eq!(sandbox.aws.state().oidc.start_urls, [PORTAL; 2]);

    let moved = PORTAL.replace("eu-west-1", "eu-west-2");
    login(&moved).refused(65);
    sandbox.write(CONFIG, section.replace("eu-west-1", "eu-west-2"));
    login(&moved).arg("--use-device-code").ok();
}

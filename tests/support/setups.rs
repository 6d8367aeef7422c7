//! AWS set-ups, each with the identity that it must give. `cargo test` holds kubemoor to them, and
//! the end-to-end tier holds the real AWS CLI to the same.

use super::{
    Sandbox,
    aws::{key_of, keys, role, secret_of, session, temporary, user},
    files::SSO_URL,
    http::Response,
    time_in,
};
use serde_json::Value;

pub struct Setup {
    pub name: &'static str,
    config: String,
    credentials: String,
    variables: Vec<(&'static str, String)>,
    pub flags: String,
    prepare: fn(&mut Sandbox),
    /// The ARN, with `*` for a generated session name; or our exit code and cause.
    pub expected: Result<String, i32>,
}

fn setup(name: &'static str, config: impl ToString, expected: Result<String, i32>) -> Setup {
    let credentials = format!("[default]\n{}[base]\n{}", keys("default"), keys("base"));
    Setup {
        name,
        config: config.to_string(),
        credentials,
        variables: Vec::new(),
        flags: String::new(),
        prepare: |_| (),
        expected,
    }
}

/// Profile `p`, chosen with `--profile`.
fn profile(
    name: &'static str,
    body: impl std::fmt::Display,
    expected: Result<String, i32>,
) -> Setup {
    setup(name, format!("[profile p]\n{body}\n"), expected).flags("--profile p")
}

/// No files at all.
fn bare(name: &'static str, expected: Result<String, i32>) -> Setup {
    setup(name, "", expected).credentials("")
}

impl Setup {
    fn credentials(self, credentials: impl ToString) -> Self {
        Self {
            credentials: credentials.to_string(),
            ..self
        }
    }

    fn flags(self, flags: impl ToString) -> Self {
        Self {
            flags: flags.to_string(),
            ..self
        }
    }

    fn prepare(self, prepare: fn(&mut Sandbox)) -> Self {
        Self { prepare, ..self }
    }

    fn set(mut self, name: &'static str, value: impl ToString) -> Self {
        self.variables.push((name, value.to_string()));
        self
    }

    fn env_keys(self) -> Self {
        self.set("AWS_ACCESS_KEY_ID", key_of("env"))
            .set("AWS_SECRET_ACCESS_KEY", secret_of(&key_of("env")))
    }

    fn env_session(self, variable: &'static str) -> Self {
        self.set("AWS_ACCESS_KEY_ID", "ASIAX")
            .set("AWS_SECRET_ACCESS_KEY", secret_of("ASIAX"))
            .set(variable, format!("SECRET+/={}", user("temporary")))
    }

    fn web_identity(self) -> Self {
        self.set("AWS_WEB_IDENTITY_TOKEN_FILE", "jwt")
            .set("AWS_ROLE_ARN", role("web"))
    }

    fn container(self) -> Self {
        self.set("AWS_CONTAINER_CREDENTIALS_FULL_URI", "{aws}/container")
    }

    /// The metadata endpoint is the stand-in in every sandbox.
    fn instance(self) -> Self {
        // On a busy machine, the stand-in may not answer within the default of one second.
        self.set("AWS_EC2_METADATA_DISABLED", "false")
            .set("AWS_METADATA_SERVICE_TIMEOUT", 30)
    }

    pub fn build(&self) -> Sandbox {
        let mut sandbox = Sandbox::without_keys();
        let url = sandbox.aws.url.clone();
        sandbox.write(".aws/config", self.config.replace("{aws}", &url));
        sandbox.write(".aws/credentials", &self.credentials);
        sandbox.write("jwt", "SECRET-jwt");
        sandbox.write(
            "$HOME #1;.json",
            temporary(&user("process"), 1, 3600).to_string(),
        );
        for (name, value) in &self.variables {
            sandbox.set(name, value.replace("{aws}", &url));
        }
        (self.prepare)(&mut sandbox);
        sandbox
    }
}

/// Replaces a generated session name by `*`.
pub fn generalise(text: &str) -> String {
    ["kubemoor-session-", "botocore-session-"]
        .iter()
        .find_map(|prefix| text.split_once(prefix))
        .map_or(text.to_owned(), |(head, _)| format!("{head}*"))
}

pub fn all() -> Vec<Setup> {
    [keys_and_files(), roles(), logins(), machines()]
        .into_iter()
        .flatten()
        .collect()
}

const PROCESS: &str = r#"credential_process = cat "$HOME #1;.json""#;

/// None of these calls AWS.
pub fn keys_and_files() -> Vec<Setup> {
    let is = |name| Ok(user(name));
    vec![
        bare("nothing", Err(65)),
        setup("default profile", "", is("default")),
        setup("environment beats default", "", is("env")).env_keys(),
        setup("--profile beats environment", "", is("base"))
            .env_keys()
            .flags("--profile base"),
        setup("environment beats AWS_PROFILE", "", is("env"))
            .env_keys()
            .set("AWS_PROFILE", "base"),
        setup("missing --profile", "", Err(65)).flags("--profile nope"),
        setup("missing AWS_PROFILE beside keys", "", Err(65))
            .env_keys()
            .set("AWS_PROFILE", "nope"),
        setup("empty AWS_PROFILE", "", Err(65)).set("AWS_PROFILE", ""),
        setup("AWS_DEFAULT_PROFILE", "", is("base")).set("AWS_DEFAULT_PROFILE", "base"),
        setup("both profile variables", "", is("base"))
            .set("AWS_PROFILE", "base")
            .set("AWS_DEFAULT_PROFILE", "default"),
        setup("half a key pair", "", Err(65)).set("AWS_ACCESS_KEY_ID", "AKIAX"),
        setup("empty key variable", "", is("default")).set("AWS_ACCESS_KEY_ID", ""),
        setup("AWS_SESSION_TOKEN", "", is("temporary")).env_session("AWS_SESSION_TOKEN"),
        setup("AWS_SECURITY_TOKEN", "", is("temporary"))
            .env_session("AWS_SECURITY_TOKEN")
            .set("AWS_SESSION_TOKEN", "loses"),
        setup("future AWS_CREDENTIAL_EXPIRATION", "", is("env"))
            .env_keys()
            .set("AWS_CREDENTIAL_EXPIRATION", time_in(7200)),
        setup("past AWS_CREDENTIAL_EXPIRATION", "", Err(66))
            .env_keys()
            .set("AWS_CREDENTIAL_EXPIRATION", time_in(-60)),
        profile("keys in the config file", keys("config"), is("config")),
        profile(
            "half a key pair in a profile",
            "aws_access_key_id = AKIAX",
            Err(65),
        ),
        profile("profile without credentials", "region = us-east-1", Err(65)).env_keys(),
        setup(
            "credentials file beats config file",
            format!("[default]\n{}", keys("config")),
            is("default"),
        ),
        profile(
            "key: value, capitals, indentation and CRLF",
            keys("colon")
                .replace(" = ", ": ")
                .replace("aws_", "  AWS_")
                .replace('\n', "\r\n; note\r\n"),
            is("colon"),
        ),
        setup(
            "quoted profile name",
            format!("[profile \"a b\"] # note\n{}", keys("quoted")),
            is("quoted"),
        )
        .flags("--profile 'a b'"),
        setup(
            "[profile default]",
            format!("[profile default]\n{}", keys("named")),
            is("named"),
        )
        .credentials(""),
        setup(
            "section without the word profile",
            format!("[p]\n{}", keys("no")),
            Err(65),
        )
        .flags("--profile p"),
        setup(
            "[DEFAULT] is inherited",
            format!("[DEFAULT]\n{}[profile p]\n", keys("inherited")),
            is("inherited"),
        )
        .flags("--profile p"),
        setup("repeated section", "[default]\n[default]\n", Err(65)),
        setup("line without a value", "[default]\nSECRET-stray\n", Err(65)).env_keys(),
        profile(
            "nested block",
            format!("s3 =\n  aws_access_key_id = no\n{}", keys("outer")),
            is("outer"),
        ),
        setup(
            "file named by a variable",
            format!("[default]\n{}", keys("moved")),
            is("moved"),
        )
        .set("AWS_SHARED_CREDENTIALS_FILE", "${HOME}/.aws/config"),
        bare("boto file", is("boto")).prepare(|sandbox| {
            drop(sandbox.write(".boto", format!("[Credentials]\n{}", keys("boto"))))
        }),
        profile("process, split without a shell", PROCESS, is("process")),
        setup(
            "credentials file beats process",
            format!("[default]\n{PROCESS}"),
            is("default"),
        ),
        profile(
            "process beats config keys",
            format!("{}{PROCESS}", keys("config")),
            is("process"),
        ),
        profile(
            "process with partial SSO keys",
            format!("sso_start_url = {SSO_URL}\nsso_region = us-east-1\n{PROCESS}"),
            is("process"),
        ),
        profile(
            "failing process",
            format!("{}credential_process = false", keys("config")),
            Err(65),
        ),
        profile(
            "process that prints no JSON",
            "credential_process = echo SECRET-x",
            Err(65),
        ),
    ]
}

fn roles() -> Vec<Setup> {
    let assumes = |name: &str, rest: &str| format!("role_arn = {}\n{rest}\n", role(name));
    let from_base = |rest: &str| assumes("a", &format!("source_profile = base\n{rest}"));
    let is = |role| Ok(session(role, "*"));
    let services = |url: &str| format!("services = s\n[services s]\nsts =\n  endpoint_url = {url}");
    vec![
        setup("--role-arn", "", Ok(session("flag", "EKSGetTokenAuth")))
            .flags(format!("--role-arn {}", role("flag"))),
        profile(
            "--role on a role profile",
            from_base(""),
            Ok(session("flag", "EKSGetTokenAuth")),
        )
        .flags(format!("--profile p --role {}", role("flag"))),
        profile("source_profile", from_base(""), is("a")),
        profile(
            "every role parameter",
            from_base("external_id = x #1\nduration_seconds = 1800\nrole_session_name = me"),
            Ok(session("a", "me")),
        ),
        profile(
            "chain",
            assumes(
                "b",
                &format!(
                    "source_profile = q\n[profile q]\n{}",
                    from_base("role_session_name = hop")
                ),
            ),
            is("b"),
        ),
        profile(
            "self-reference",
            assumes("a", &format!("source_profile = p\n{}", keys("own"))),
            is("a"),
        ),
        profile(
            "source with keys and a role",
            assumes(
                "b",
                &format!("source_profile = q\n[profile q]\n{}", from_base(&keys("q"))),
            ),
            is("b"),
        ),
        profile(
            "cycle",
            assumes(
                "a",
                &format!(
                    "source_profile = q\n[profile q]\n{}",
                    assumes("b", "source_profile = p")
                ),
            ),
            Err(65),
        ),
        profile(
            "missing source",
            assumes("a", "source_profile = nope"),
            Err(65),
        ),
        profile("role with no source", assumes("a", &keys("own")), Err(65)),
        profile(
            "role with two sources",
            from_base("credential_source = Environment"),
            Err(65),
        )
        .env_keys(),
        profile(
            "denied role",
            assumes("forbidden", "source_profile = base"),
            Err(67),
        ),
        profile(
            "source is a process",
            assumes("a", &format!("source_profile = q\n[profile q]\n{PROCESS}")),
            is("a"),
        ),
        setup("role in the credentials file", "", is("a")).credentials(format!(
            "[default]\n{}[base]\n{}",
            from_base(""),
            keys("base")
        )),
        profile(
            "credential_source Environment",
            assumes("a", "credential_source = Environment"),
            is("a"),
        )
        .env_keys(),
        profile(
            "credential_source with nothing",
            assumes("a", "credential_source = Environment"),
            Err(65),
        ),
        profile(
            "credential_source EcsContainer",
            assumes("a", "credential_source = EcsContainer"),
            is("a"),
        )
        .container(),
        profile(
            "credential_source Ec2InstanceMetadata",
            assumes("a", "credential_source = Ec2InstanceMetadata"),
            is("a"),
        )
        .instance(),
        profile(
            "endpoint from a services section",
            from_base(&services("{aws}")),
            is("a"),
        )
        .prepare(|sandbox| drop(sandbox.variables.remove("AWS_ENDPOINT_URL"))),
        setup("web identity beats default keys", "", is("web")).web_identity(),
        setup(
            "web identity with a session name",
            "",
            Ok(session("web", "pod")),
        )
        .web_identity()
        .set("AWS_ROLE_SESSION_NAME", "pod"),
        setup("--profile beats web identity", "", Ok(user("base")))
            .web_identity()
            .flags("--profile base"),
        setup("web identity without a role", "", Err(65)).set("AWS_WEB_IDENTITY_TOKEN_FILE", "jwt"),
        setup("web identity without its file", "", Err(65))
            .web_identity()
            .set("AWS_WEB_IDENTITY_TOKEN_FILE", "gone"),
        profile(
            "web identity in a profile",
            assumes("web", "web_identity_token_file = jwt"),
            is("web"),
        ),
        profile("AWS_CA_BUNDLE", from_base(""), is("a"))
            .prepare(over_tls)
            .set("AWS_CA_BUNDLE", "ca.pem"),
        profile("ca_bundle", from_base("ca_bundle = ca.pem"), is("a")).prepare(over_tls),
        profile(
            "untrusted certificate",
            from_base("max_attempts = 1"),
            Err(71),
        )
        .prepare(over_tls),
    ]
}

fn over_tls(sandbox: &mut Sandbox) {
    sandbox.aws = super::Aws::start(super::pki::SHARED.server(&["127.0.0.1"]));
    sandbox.write("ca.pem", super::pki::SHARED.pem());
    sandbox.set("AWS_ENDPOINT_URL", sandbox.aws.url.clone());
}

pub fn sso_profile(more: &str) -> String {
    format!(
        "sso_account_id = 111122223333\nsso_role_name = dev\nsso_session = corp\n{more}\n[sso-session corp]\nsso_start_url = {SSO_URL}\nsso_region = us-east-1\n"
    )
}

fn logins() -> Vec<Setup> {
    let legacy = format!(
        "sso_account_id = 111122223333\nsso_role_name = dev\nsso_start_url = {SSO_URL}\nsso_region = us-east-1"
    );
    let logged_in: fn(&mut Sandbox) = |sandbox| drop(sandbox.sso_login("corp", "sam", 3600, false));
    let (sam, again) = (|| Ok(session("dev", "sam")), || Err(66));
    let console = "login_session = arn:aws:iam::111122223333:user/sam";
    vec![
        profile("SSO session", sso_profile(""), sam()).prepare(logged_in),
        profile(
            "SSO session beside an equal start URL",
            sso_profile(&format!("sso_start_url = {SSO_URL}")),
            sam(),
        )
        .prepare(logged_in),
        profile(
            "SSO session beside another start URL",
            sso_profile("sso_start_url = https://other"),
            Err(65),
        )
        .prepare(logged_in),
        profile("SSO beats keys", sso_profile(""), sam())
            .prepare(logged_in)
            .credentials(format!("[p]\n{}", keys("no"))),
        profile("SSO refresh", sso_profile(""), sam())
            .prepare(|sandbox| drop(sandbox.sso_login("corp", "sam", -60, true))),
        profile(
            "SSO refresh of a login whose times have an offset",
            sso_profile(""),
            sam(),
        )
        .prepare(|sandbox| {
            let name = sandbox.sso_login("corp", "sam", -60, true);
            let mut login: Value = serde_json::from_str(&sandbox.read(&name)).unwrap();
            login["expiresAt"] = time_two_hours_east(-60).into();
            login["registrationExpiresAt"] = time_two_hours_east(86400).into();
            sandbox.write(&name, login.to_string());
        }),
        profile("SSO with an expired registration", sso_profile(""), again()).prepare(|sandbox| {
            let name = sandbox.sso_login("corp", "sam", -60, true);
            let mut login: Value = serde_json::from_str(&sandbox.read(&name)).unwrap();
            login["registrationExpiresAt"] = time_in(-60).into();
            sandbox.write(&name, login.to_string());
        }),
        profile(
            "aws login refresh in a directory with ~",
            console,
            Ok(session("console", "refreshed")),
        )
        .set("AWS_LOGIN_CACHE_DIRECTORY", "~/logins")
        .prepare(|sandbox| {
            sandbox.console_login(&user("sam"), -60);
            std::fs::rename(sandbox.path(".aws/login/cache"), sandbox.path("logins")).unwrap();
        }),
        profile(
            "aws login whose time has an offset",
            console,
            Ok(session("console", "first")),
        )
        .prepare(|sandbox| {
            sandbox.console_login(&user("sam"), 3600);
            let (name, content) = sandbox.files(".aws/login/cache").pop_first().unwrap();
            let mut login: Value = serde_json::from_str(&content).unwrap();
            login["accessToken"]["expiresAt"] = time_two_hours_east(3600).into();
            sandbox.write(&name, login.to_string());
        }),
        profile("SSO expired", sso_profile(""), again())
            .prepare(|sandbox| drop(sandbox.sso_login("corp", "sam", -60, false))),
        profile("SSO never logged in", sso_profile(""), again()),
        profile("legacy SSO", &legacy, sam())
            .prepare(|sandbox| drop(sandbox.sso_login(SSO_URL, "sam", 3600, false))),
        profile("incomplete SSO", "sso_role_name = dev", Err(65)),
        profile(
            "role from SSO",
            format!(
                "role_arn = {}\nsource_profile = q\n[profile q]\n{}",
                role("a"),
                sso_profile("")
            ),
            Ok(session("a", "*")),
        )
        .prepare(logged_in),
        profile("aws login", console, Ok(session("console", "first")))
            .prepare(|sandbox| sandbox.console_login(&user("sam"), 3600)),
        profile(
            "aws login refresh",
            console,
            Ok(session("console", "refreshed")),
        )
        .prepare(|sandbox| sandbox.console_login(&user("sam"), -60)),
        profile("aws login never made", console, Err(66)),
    ]
}

fn time_two_hours_east(seconds: i64) -> String {
    time_in(seconds + 2 * 3600).replace('Z', "+02:00")
}

fn agent_reply_with_offset() -> Response {
    let mut issued = temporary(&user("agent"), 1, 0);
    issued["Token"] = issued["SessionToken"].take();
    issued["Expiration"] = time_in(3600).replace('Z', "+00:00").into();
    Response::json(200, issued)
}

fn machines() -> Vec<Setup> {
    let node = || Ok(session("node", "i-1"));
    let flaky: fn(&mut Sandbox) = |sandbox| sandbox.aws.fail("Metadata", 1, Response::new(500, ""));
    vec![
        bare("container", Ok(session("container", "auth-3")))
            .container()
            .set("AWS_CONTAINER_AUTHORIZATION_TOKEN", "abc")
            .instance(),
        bare("container whose time has an offset", Ok(user("agent")))
            .container()
            .prepare(|sandbox| {
                sandbox
                    .aws
                    .fail("Container", usize::MAX, agent_reply_with_offset())
            }),
        bare(
            "container that fails once",
            Ok(session("container", "auth-0")),
        )
        .container()
        .prepare(|sandbox| sandbox.aws.fail("Container", 1, Response::new(500, ""))),
        bare("Pod Identity", Ok(session("container", "auth-10")))
            .container()
            .set("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "jwt"),
        bare("failing container does not fall through", Err(65))
            .set("AWS_CONTAINER_CREDENTIALS_FULL_URI", "{aws}/nowhere")
            .instance(),
        setup("default keys beat the container", "", Ok(user("default"))).container(),
        bare("instance metadata", node()).instance(),
        bare("region from instance metadata", node())
            .instance()
            .prepare(|sandbox| drop(sandbox.variables.remove("AWS_REGION"))),
        bare("AWS_METADATA_SERVICE_NUM_ATTEMPTS", node())
            .instance()
            .set("AWS_METADATA_SERVICE_NUM_ATTEMPTS", 3)
            .prepare(flaky),
        bare("AWS_METADATA_SERVICE_TIMEOUT", node())
            .instance()
            .set("AWS_METADATA_SERVICE_TIMEOUT", 10)
            .prepare(|sandbox| {
                sandbox.aws.state().delays = vec![std::time::Duration::from_millis(1200); 3];
            }),
    ]
}

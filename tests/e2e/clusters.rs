//! Real API servers, shared by all tests, that accept EKS tokens through a webhook.

use crate::{
    access_entries::{self, AccessEntries},
    support::{
        files,
        http::{self, Response},
        pki::Authority,
        *,
    },
};
use std::{
    net::TcpStream,
    process::Stdio,
    sync::{Arc, LazyLock, Mutex, MutexGuard},
    time::Duration,
};

pub static PROD: LazyLock<Cluster> = LazyLock::new(|| Cluster::start("prod", 6443));
/// What `prod` becomes when it is replaced: another endpoint and another CA.
pub static NEW_PROD: LazyLock<Cluster> = LazyLock::new(|| Cluster::start("prod", 6444));
pub static STAGING: LazyLock<Cluster> = LazyLock::new(|| Cluster::start("staging", 6445));

static ETCD: LazyLock<Sandbox> = LazyLock::new(|| {
    let machine = Sandbox::without_keys().with_tools();
    daemon(machine.command("etcd --unsafe-no-fsync --heartbeat-interval 500 --election-timeout 2500 --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380"));
    eventually("etcd listens", || {
        TcpStream::connect("127.0.0.1:2379").is_ok()
    });
    machine
});

/// It ends with the process namespace.
fn daemon(mut run: Run) {
    run.command.stdout(Stdio::null()).stderr(Stdio::null());
    run.env("GOMAXPROCS", 1).spawn();
}

/// The AWS provider signs for the STS stand-in, and with an expiry of 0, which the verifier refuses
/// in our own tokens.
fn signed_by_the_aws_provider(token: &str, cluster: &str) -> Option<String> {
    let signer = verifier::decode(token)
        .ok()?
        .signer_with_expiry(cluster, "0");
    signer
        .ok()
        .filter(|signer| signer.contains(":assumed-role/eks/"))
}

pub struct Cluster {
    pub name: &'static str,
    pub url: String,
    pub authority: Authority,
    /// Every bearer token that the server was shown.
    tokens: Arc<Mutex<Vec<String>>>,
    access_entries: Arc<Mutex<AccessEntries>>,
    machine: Sandbox,
}

impl Cluster {
    fn start(name: &'static str, port: u16) -> Self {
        LazyLock::force(&ETCD);
        let (machine, authority, tokens) = (
            Sandbox::without_keys().with_tools(),
            Authority::new(),
            Arc::<Mutex<Vec<_>>>::default(),
        );
        let access_entries = Arc::<Mutex<AccessEntries>>::default();
        let (seen, entries) = (tokens.clone(), access_entries.clone());
        let webhook = http::serve(None, move |request| {
            let mut review = request.json();
            if review["kind"] == "SubjectAccessReview" {
                let user = review["spec"]["user"].as_str().unwrap_or_default();
                review["status"] = json!({"allowed": entries.lock().unwrap().authorize(user)});
                return Response::json(200, review);
            }
            let token = review["spec"]["token"].as_str().unwrap().to_owned();
            let user = verifier::admit(&token, name)
                .or_else(|| signed_by_the_aws_provider(&token, name))
                .or((token == format!("SECRET-static-{name}")).then(|| "static".to_owned()));
            seen.lock().unwrap().push(token);
            let group = user
                .as_ref()
                .and_then(|user| entries.lock().unwrap().authenticate(user));
            review["status"] = match group {
                Some(group) => {
                    json!({"authenticated": true, "user": {"username": user, "groups": [group]}})
                }
                None => json!({"authenticated": false}),
            };
            Response::json(200, review)
        });
        let (certificate, key) = authority.issue(&["127.0.0.1"]);
        machine.write("ca.pem", authority.pem());
        machine.write("server.pem", certificate);
        machine.write("key.pem", key);
        machine.write(
            "webhook",
            files::single("webhook", json!({"server": webhook}), json!({})).to_string(),
        );
        let audited = json!({"level": "Metadata", "userGroups": [access_entries::GROUP], "verbs": ["create", "update", "patch", "delete"]});
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [audited]});
        machine.write("audit-policy", policy.to_string());
        daemon(machine.command(&format!(
            "kube-apiserver --etcd-servers=http://127.0.0.1:2379 --etcd-prefix=/{port} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
             --secure-port={port} --endpoint-reconciler-type=none --authorization-mode=RBAC,Webhook --service-cluster-ip-range=127.96.0.0/24 \
             --tls-cert-file=server.pem --tls-private-key-file=key.pem --client-ca-file=ca.pem --service-account-key-file=server.pem \
             --service-account-signing-key-file=key.pem --service-account-issuer=https://127.0.0.1:{port} \
             --authentication-token-webhook-config-file=webhook --authentication-token-webhook-cache-ttl=0s \
             --authorization-webhook-config-file=webhook --authorization-webhook-version=v1 \
             --authorization-webhook-cache-authorized-ttl=1ms --authorization-webhook-cache-unauthorized-ttl=1ms \
             --audit-policy-file=audit-policy --audit-log-path=audit.log \
             --enable-priority-and-fairness=false --watch-cache=false"
        )));
        let cluster = Self {
            name,
            url: format!("https://127.0.0.1:{port}"),
            authority,
            tokens,
            access_entries,
            machine,
        };
        cluster.machine.write(
            ".kube/config",
            cluster.kubeconfig(cluster.certificate_user()).to_string(),
        );
        eventually("the API server is ready", || {
            // Each attempt starts kubectl, which competes with the server for CPU time.
            std::thread::sleep(Duration::from_millis(500));
            cluster.kubectl("get --raw /readyz").run().code == 0 && cluster.has("namespace default")
        });
        cluster
    }

    pub fn certificate_user(&self) -> Value {
        let (certificate, key) = self.authority.issue(&["admin"]);
        json!({"client-certificate-data": base64(certificate), "client-key-data": base64(key)})
    }

    pub fn kubeconfig(&self, user: Value) -> Value {
        files::single(
            self.name,
            json!({"server": self.url, "certificate-authority-data": base64(self.authority.pem())}),
            user,
        )
    }

    /// As its administrator, without kubemoor.
    pub fn kubectl(&self, arguments: &str) -> Run {
        self.machine.command(&format!("kubectl {arguments}"))
    }

    pub fn tokens(&self) -> Vec<String> {
        self.tokens.lock().unwrap().clone()
    }

    pub fn access_entries(&self) -> MutexGuard<'_, AccessEntries> {
        self.access_entries.lock().unwrap()
    }

    /// The audit events for the writes of a principal that needs an access entry.
    pub fn audit_log(&self, principal: &str) -> Vec<Value> {
        let log = self.machine.read("audit.log");
        // Another test's event may be half written.
        let lines = log
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        lines
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|event| event["user"]["username"] == principal)
            .collect()
    }

    pub fn has(&self, object: &str) -> bool {
        self.kubectl(&format!("get {object}")).run().code == 0
    }

    pub fn register(&self, sandbox: &Sandbox) {
        sandbox
            .aws
            .add_at(self.name, &self.url, &self.authority.pem());
    }
}

/// A machine with the real programs, on which `prod` is the real API server.
pub fn machine() -> Sandbox {
    let mut sandbox = Sandbox::new().with_tools();
    save_cpu_time(&mut sandbox);
    PROD.register(&sandbox);
    sandbox
}

/// Every Terraform command starts each provider several times, and those starts are most of the
/// suite's cost.
fn save_cpu_time(sandbox: &mut Sandbox) {
    // The tests already keep every core busy, and few of these processes live to need a collection.
    sandbox.set("GOMAXPROCS", 1);
    sandbox.set("GOGC", "off");
    sandbox.set("GOMEMLIMIT", "1GiB");
    let proxy = std::env::var("PROVIDER_PROXY").expect("run this through tests/e2e/run");
    sandbox.set("PROVIDER_PROXY", proxy);
    // Terraform and the provider would otherwise each generate a key for their private socket.
    sandbox.set("TF_DISABLE_PLUGIN_TLS", 1);
    // Providers would otherwise write trace logs, which Terraform parses and discards.
    for logger in ["", "_PROTO", "_FRAMEWORK", "_MUX", "_HELPER_SCHEMA"] {
        sandbox.set(&format!("TF_LOG_SDK{logger}"), "off");
    }
}

pub fn write_chart(sandbox: &Sandbox, directory: &str) {
    sandbox.write(
        &format!("{directory}/Chart.yaml"),
        "apiVersion: v2\nname: small\nversion: 0.1.0\n",
    );
    sandbox.write(
        &format!("{directory}/templates/map.yaml"),
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-chart\n",
    );
}

#[track_caller]
pub fn kubectl_user(sandbox: &Sandbox) -> String {
    sandbox
        .command("kubectl auth whoami -o jsonpath={.status.userInfo.username}")
        .ok()
        .stdout
}

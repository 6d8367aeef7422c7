//! Random files and commands, with names and values from pools of three.

use super::ARN;
use serde_json::{Value, json};

const NAMES: [&str; 3] = ["a", "b", "c"];

#[derive(Debug)]
pub enum Operation {
    Import {
        file: Value,
        alias: Option<&'static str>,
    },
    /// Of the EKS cluster, which is at this server now.
    Add {
        server: &'static str,
        alias: Option<&'static str>,
        user_alias: Option<&'static str>,
        has_role: bool,
    },
    Remove(&'static str),
    Rename(&'static str, &'static str),
    Use(&'static str),
}

#[derive(Debug)]
pub struct Command {
    pub operation: Operation,
    pub overwrite: bool,
    /// The position of the file that `--kubeconfig` names.
    pub named: Option<usize>,
}

pub struct Generator(fastrand::Rng);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    fn pick<T: Copy>(&mut self, pool: &[T]) -> T {
        pool[self.0.usize(..pool.len())]
    }

    fn one_in(&mut self, chances: u8) -> bool {
        self.0.u8(..chances) == 0
    }

    fn name(&mut self) -> &'static str {
        self.pick(&NAMES)
    }

    fn server(&mut self) -> &'static str {
        self.pick(&["https://one.test", "https://two.test", "https://three.test"])
    }

    fn cluster(&mut self) -> Value {
        let mut body = json!({"server": self.server()});
        match self.0.u8(..5) {
            0 => body["insecure-skip-tls-verify"] = json!(true),
            1 => {}
            _ => body["certificate-authority-data"] = json!(self.pick(&["Y2Ex", "Y2Ey"])),
        }
        if self.one_in(6) {
            body["proxy-url"] = json!(self.pick(&["http://p.test", "http://q.test"]));
        }
        if self.one_in(10) {
            body["tls-server-name"] = json!(self.name());
        }
        body
    }

    fn user(&mut self) -> Value {
        let mut body = match self.0.u8(..8) {
            0 => json!({}),
            1 => {
                json!({"client-certificate-data": self.pick(&["Y3Qx", "Y3Qy"]), "client-key-data": "a2V5"})
            }
            2 => {
                json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": self.name()}})
            }
            _ => json!({"token": self.pick(&["t1", "t2", "t3"])}),
        };
        if self.one_in(6) {
            body["as"] = json!(self.pick(&["root", "viewer"]));
        }
        body
    }

    /// In a file that is not `whole`, a context may lack its cluster or user.
    fn file(&mut self, is_whole: bool) -> Value {
        let cluster_names = ["a", "b", if self.one_in(2) { ARN } else { "c" }];
        let (mut clusters, mut contexts, mut users) = (Vec::new(), Vec::new(), Vec::new());
        for name in NAMES {
            if self.one_in(2) || is_whole && name == "c" && contexts.is_empty() {
                let mut body = json!({"cluster": self.pick(&cluster_names), "user": self.name()});
                if self.one_in(4) {
                    body["namespace"] = json!(self.name());
                }
                contexts.push(json!({"name": name, "context": body}));
            }
        }
        let is_used = |kind: &str, name: &str| {
            contexts
                .iter()
                .any(|context: &Value| context["context"][kind] == name)
        };
        for name in cluster_names {
            if if is_whole {
                is_used("cluster", name)
            } else {
                !self.one_in(3)
            } {
                clusters.push(json!({"name": name, "cluster": self.cluster()}));
            }
        }
        for name in NAMES {
            if if is_whole {
                is_used("user", name)
            } else {
                !self.one_in(3)
            } {
                users.push(json!({"name": name, "user": self.user()}));
            }
        }
        let current = contexts
            .first()
            .map_or(json!(""), |context| context["name"].clone());
        json!({"apiVersion": "v1", "kind": "Config", "clusters": clusters, "contexts": contexts, "users": users, "current-context": current})
    }

    pub fn files(&mut self) -> Vec<Value> {
        let count = self.0.usize(1..=3);
        (0..count)
            .map(|_| self.one_in(2))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|is_whole| self.file(is_whole))
            .collect()
    }

    fn perhaps_name(&mut self, chances: u8) -> Option<&'static str> {
        self.one_in(chances).then(|| self.name())
    }

    pub fn command(&mut self, files: usize) -> Command {
        let operation = match self.0.u8(..10) {
            0..5 => Operation::Import {
                file: self.file(true),
                alias: self.perhaps_name(6),
            },
            5..7 => Operation::Add {
                server: self.server(),
                alias: self.perhaps_name(2),
                user_alias: self.perhaps_name(5),
                has_role: self.one_in(3),
            },
            7 => Operation::Remove(self.name()),
            8 => Operation::Rename(self.name(), self.name()),
            _ => Operation::Use(self.name()),
        };
        Command {
            operation,
            overwrite: !self.one_in(4),
            named: self.one_in(4).then(|| self.0.usize(..files)),
        }
    }
}

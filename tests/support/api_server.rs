//! A stand-in for an API server, for the tier that has no real one.

use super::{
    http::{self, Response},
    pki, verifier,
};
use serde_json::json;

pub const STATIC_TOKEN: &str = "SECRET-static";

/// Gives its URL. `names` are those in its certificate.
pub fn start(cluster: &'static str, names: &[&str]) -> String {
    http::serve(pki::SHARED.server(names), move |request| {
        let token = request
            .header("authorization")
            .trim_start_matches("Bearer ");
        match verifier::admit(token, cluster)
            .or((token == STATIC_TOKEN).then(|| "static".to_owned()))
        {
            _ if request.path == "/version" => {
                Response::json(200, json!({"gitVersion": "v1.34.0"}))
            }
            Some(_) if request.path == "/api/v1/namespaces" => {
                let (names, next) = match request.parameter("continue") {
                    "" => (["web", "default"], "page/2="),
                    _ => ([cluster, "kube-system"], ""),
                };
                let items = names.map(|name| json!({"metadata": {"name": name}}));
                Response::json(200, json!({"metadata": {"continue": next}, "items": items}))
            }
            Some(name) => Response::json(
                201,
                json!({"status": {"userInfo": {"username": name, "groups": ["viewers"]}}}),
            ),
            None => Response::json(
                401,
                json!({"kind": "Status", "apiVersion": "v1", "message": "SECRET in a reply"}),
            ),
        }
    })
}

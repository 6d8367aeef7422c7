//! A stand-in for the AWS provider, with the few resource types that an EKS stack needs.
//!
//! The real provider costs several CPU-seconds in each Terraform command, and these tests run
//! dozens. This one is served from the test process, over version 5 of the plugin protocol. The field
//! numbers are those of Terraform's `tfplugin5.proto`.

use super::{
    eks::Eks,
    grpc::{self, Message, field},
};
use crate::support::{Value, json};
use rmpv::Value as Packed;
use std::sync::Arc;

/// Each type with its arguments. All are strings, and a change to any of them forces a replacement.
const RESOURCES: [(&str, &[&str]); 6] = [
    ("aws_subnet", &["cidr_block"]),
    ("aws_eks_cluster", &["name", "role_arn"]),
    ("aws_eks_access_entry", &["cluster_name", "principal_arn"]),
    (
        "aws_eks_access_policy_association",
        &["cluster_name", "principal_arn", "policy_arn"],
    ),
    ("aws_eks_node_group", &["cluster_name", "node_group_name"]),
    ("aws_eks_addon", &["cluster_name", "addon_name"]),
];

fn arguments(kind: &str) -> &'static [&'static str] {
    RESOURCES.iter().find(|(name, _)| *name == kind).unwrap().1
}

/// The attributes that are known only after apply, with their types.
fn computed(kind: &str) -> Vec<(&'static str, Value)> {
    let mut attributes = vec![("id", json!("string"))];
    if kind == "aws_eks_cluster" {
        let authority = json!(["list", ["object", {"data": "string"}]]);
        attributes.push(("certificate_authority", authority));
        attributes.push(("endpoint", json!("string")));
    }
    attributes
}

const OPTIONAL: usize = 5;
const COMPUTED: usize = 6;

fn with_attribute(block: Message, name: &str, of_type: &Value, flag: usize) -> Message {
    let attribute = message(1, name).bytes(2, of_type.to_string());
    block.bytes(2, attribute.number(flag, 1))
}

fn with_list_block(block: Message, name: &str, argument: &str, of_type: &Value) -> Message {
    let body = with_attribute(Message::default(), argument, of_type, OPTIONAL);
    block.bytes(3, message(1, name).bytes(2, body).number(3, 2))
}

fn message(field: usize, value: impl AsRef<[u8]>) -> Message {
    Message::default().bytes(field, value)
}

fn schemas() -> Message {
    let string = json!("string");
    let provider = with_attribute(Message::default(), "region", &string, OPTIONAL);
    let mut response = message(1, message(2, provider));
    for (kind, arguments) in RESOURCES {
        let mut block = Message::default();
        for name in arguments {
            block = with_attribute(block, name, &string, OPTIONAL);
        }
        for (name, of_type) in computed(kind) {
            block = with_attribute(block, name, &of_type, COMPUTED);
        }
        block = match kind {
            "aws_eks_cluster" => with_list_block(
                block,
                "vpc_config",
                "subnet_ids",
                &json!(["list", "string"]),
            ),
            "aws_eks_access_policy_association" => {
                with_list_block(block, "access_scope", "type", &string)
            }
            _ => block,
        };
        response = response.bytes(2, message(1, kind).bytes(2, message(2, block)));
    }
    let lookup = with_attribute(Message::default(), "arn", &string, OPTIONAL);
    let lookup = with_attribute(lookup, "issuer_arn", &string, COMPUTED);
    let token = with_attribute(Message::default(), "name", &string, OPTIONAL);
    let token = with_attribute(token, "token", &string, COMPUTED);
    let named = |name, block| message(1, name).bytes(2, message(2, block));
    response
        .bytes(3, named("aws_iam_session_context", lookup))
        .bytes(8, named("aws_eks_cluster_auth", token))
}

/// A `DynamicValue` of the request. Terraform sends MessagePack, and also accepts JSON.
fn unpack(request: &[u8], number: usize) -> Packed {
    rmpv::decode::read_value(&mut field(field(request, number), 1)).unwrap()
}

fn plan(kind: &str, request: &[u8]) -> Message {
    let (prior, mut planned) = (unpack(request, 2), unpack(request, 3));
    if let (Packed::Nil, Packed::Map(attributes)) = (&prior, &mut planned) {
        let computed = computed(kind);
        for (name, value) in attributes {
            if computed.iter().any(|(own, _)| name.as_str() == Some(own)) {
                let unknown = Packed::Ext(0, vec![0]);
                *value = unknown;
            }
        }
    }
    let mut packed = Vec::new();
    rmpv::encode::write_value(&mut packed, &planned).unwrap();
    let mut response = message(1, message(1, packed));
    for name in arguments(kind) {
        if !prior.is_nil() && prior[*name] != planned[*name] {
            response = response.bytes(2, message(1, message(1, name)));
        }
    }
    response
}

/// Unknown values become null.
fn to_json(value: &Packed) -> Value {
    match value {
        Packed::String(text) => json!(text.as_str()),
        Packed::Array(items) => items.iter().map(to_json).collect(),
        Packed::Map(attributes) => attributes
            .iter()
            .map(|(name, value)| (name.as_str().unwrap(), to_json(value)))
            .collect(),
        _ => Value::Null,
    }
}

fn new_state(state: &Value) -> Message {
    message(1, message(2, state.to_string()))
}

fn apply(eks: &Eks, kind: &str, request: &[u8]) -> Message {
    let [prior, planned] = [2, 3].map(|number| to_json(&unpack(request, number)));
    let result = if planned.is_null() {
        eks.delete(kind, &prior).map(|()| Value::Null)
    } else {
        eks.create(kind, planned)
    };
    match result {
        Ok(state) => new_state(&state),
        Err(summary) => new_state(&prior).bytes(3, message(2, summary).number(1, 1)),
    }
}

/// Gives the value of `TF_REATTACH_PROVIDERS` that makes Terraform use this provider.
pub fn serve(eks: Arc<Eks>) -> Value {
    let port = grpc::serve(move |method, request| {
        let kind = || str::from_utf8(field(request, 1)).unwrap();
        Some(match method {
            "GetSchema" => schemas(),
            "PrepareProviderConfig" | "ValidateResourceTypeConfig" | "Configure" => {
                Message::default()
            }
            "ValidateDataSourceConfig"
            | "ValidateEphemeralResourceConfig"
            | "CloseEphemeralResource" => Message::default(),
            "OpenEphemeralResource" => {
                let name = to_json(&unpack(request, 2))["name"].take();
                let token = format!("SECRET-static-{}", name.as_str().unwrap());
                message(
                    3,
                    message(2, json!({"name": name, "token": token}).to_string()),
                )
            }
            // The deployer is an IAM user, whose ARN `aws_iam_session_context` returns as it is.
            "ReadDataSource" => {
                let arn = &to_json(&unpack(request, 2))["arn"];
                new_state(&json!({"arn": arn, "issuer_arn": arn}))
            }
            "Stop" => {
                eks.state().was_stopped = true;
                Message::default()
            }
            "UpgradeResourceState" => message(1, message(2, field(field(request, 3), 1))),
            "ReadResource" => {
                let state = to_json(&unpack(request, 2));
                let found = eks.has(kind(), &state).then_some(state);
                new_state(&found.unwrap_or_default())
            }
            "PlanResourceChange" => plan(kind(), request),
            "ApplyResourceChange" => apply(&eks, kind(), request),
            _ => return None,
        })
    });
    // `Test` tells Terraform to leave the process running.
    let plugin = json!({
        "Protocol": "grpc", "ProtocolVersion": 5, "Pid": std::process::id(), "Test": true,
        "Addr": {"Network": "tcp", "String": format!("127.0.0.1:{port}")},
    });
    json!({"registry.terraform.io/hashicorp/aws": plugin, "registry.opentofu.org/hashicorp/aws": plugin})
}

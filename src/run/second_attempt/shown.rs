//! What a second attempt needs from the first plan's JSON, and the plan reader leaves out.

use super::overrides::VARIABLE;
use crate::{
    run::{driver::SHOWN_PLAN, scratch::Scratch},
    terraform::hcl::{Module, quoted},
};
use serde::Deserialize;
use serde_json::Value;
use std::{collections::BTreeMap, fs::File, io::BufReader};

/// Nobody types more than this at a prompt.
const TYPED_LIMIT: usize = 4096;

/// Has no `Debug`: variables may be secrets.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ShownPlan {
    terraform_version: String,
    variables: BTreeMap<String, ShownVariable>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ShownVariable {
    value: Value,
}

impl ShownPlan {
    pub fn read(scratch: &Scratch) -> Self {
        let file = File::open(scratch.file(SHOWN_PLAN)).ok();
        file.and_then(|file| serde_json::from_reader(BufReader::new(file)).ok())
            .unwrap_or_default()
    }

    /// Another run in this directory began its second attempt just as this plan was starting.
    pub fn has_files_of_another_run(&self) -> bool {
        self.variables.contains_key(VARIABLE)
    }

    /// Both Terraform and OpenTofu have `terraform.applying` from 1.11 on.
    pub fn knows_applying(&self) -> bool {
        let parts = self.terraform_version.split('.');
        let version: Vec<u32> = parts.map_while(|part| part.parse().ok()).collect();
        version >= vec![1, 11]
    }

    /// The required variables, any of which the user may have typed, as `TF_VAR_` variables. Every
    /// other way to give a value beats those.
    pub fn required_variables(&self, root: &Module) -> Vec<(String, String)> {
        let required = (root.variables.iter()).filter(|(_, body)| body.get("default").is_none());
        let as_variable = |name: &String| {
            let typed = match &self.variables.get(name)?.value {
                Value::Null => return None,
                Value::String(text) => text.clone(),
                other => to_hcl(other),
            };
            let fits = typed.len() < TYPED_LIMIT && !typed.contains('\0');
            fits.then(|| (format!("TF_VAR_{name}"), typed))
        };
        required.filter_map(|(name, _)| as_variable(name)).collect()
    }
}

fn to_hcl(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(to_hcl).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(fields) => {
            let field =
                |(name, value): (&String, _)| format!("{} = {}", quoted(name), to_hcl(value));
            let fields: Vec<_> = fields.iter().map(field).collect();
            format!("{{{}}}", fields.join(", "))
        }
        other => other.to_string(),
    }
}

//! Reads the outline of a saved plan from the file itself. `show -json` would start every provider again.
//!
//! The file is a zip archive. Its entry `tfplan` is a protocol buffer, with values in MessagePack, and
//! `tfstate` is the refreshed state. Terraform does not promise to keep that format, so anything that is
//! not expected here means that there is no outline. The guard never judges an apply by one.

use super::{
    Action, Change, Plan, PlanFormat, Reason, StateResource, state_file::instances_in_state_file,
};
use crate::{
    sys::fs,
    terraform::{address::Address, config::OUR_VARIABLE},
};
use rmpv::Value;
use std::{path::Path, rc::Rc};
use zip::ZipArchive;

/// A larger entry is left to `show`, whose output is read as a stream.
const ENTRY_LIMIT: usize = 128 << 20;
/// The format of every plan since Terraform 0.12, and of OpenTofu's.
const FORMAT: u64 = 3;

impl Plan {
    /// The addresses in the state, and each change with its action and its unknown attributes.
    ///
    /// Returns `None` unless the plan does nothing but create and update. So there is no outline of a plan
    /// that has failed, has found an object gone, or deletes, replaces, forgets or defers anything.
    pub fn outline(file: &Path) -> Option<Self> {
        let mut archive = ZipArchive::new(fs::open(file).ok()?).ok()?;
        let mut read = |name| fs::read_limited(archive.by_name(name).ok()?, ENTRY_LIMIT, 0).ok();
        let changes = changes_in(&read("tfplan")?)?;
        let existing = |(address, _)| {
            Rc::new(StateResource {
                address,
                ..StateResource::default()
            })
        };
        let state = instances_in_state_file(&read("tfstate")?)?;
        Some(Self {
            form: PlanFormat::Json,
            changes,
            state: state.into_iter().map(existing).collect(),
            ..Self::default()
        })
    }
}

fn changes_in(plan: &[u8]) -> Option<Vec<Rc<Change>>> {
    let (mut format, mut changes) = (None, Vec::new());
    for field in fields(plan)? {
        match field {
            (1, Field::Number(number)) => format = Some(number),
            (2, Field::Bytes(variable)) => {
                if bytes_of(&fields(variable)?, 1)? == OUR_VARIABLE.as_bytes() {
                    return None;
                }
            }
            (3, Field::Bytes(change)) => changes.push(Rc::new(change_in(change)?)),
            // Nearly every real plan has drift, such as tags that were null and are now empty. That is an
            // update. An object that is gone is a deletion, which `change_in` refuses.
            (18, Field::Bytes(drift)) => _ = change_in(drift)?,
            // Outputs, targets, the backend, versions, checks, the time and the like. Among the fields that
            // are not listed are the mode (17), failure (20) and deferred changes (27).
            (4..=6 | 13..=16 | 19 | 21 | 22 | 25 | 26 | 28 | 29, _) => {}
            _ => return None,
        }
    }
    (format == Some(FORMAT)).then_some(changes)
}

fn change_in(resource_change: &[u8]) -> Option<Change> {
    let outer = fields(resource_change)?;
    let address = Address::parse(str::from_utf8(bytes_of(&outer, 13)?).ok()?)?;
    let inner = fields(bytes_of(&outer, 9)?)?;
    let action = match last(&inner, 1) {
        None => return Some(Change::new(address, Action::Nothing, Reason::NotGiven)),
        Some(Field::Number(1)) => Action::Create,
        Some(Field::Number(3)) => Action::Update,
        Some(_) => return None,
    };
    // The last of a change's values is the planned one.
    let mut planned = bytes_of(&fields(bytes_of(&inner, 2)?)?, 1)?;
    let planned = rmpv::decode::read_value(&mut planned).ok()?;
    let mut change = Change::new(address, action, Reason::NotGiven);
    for (name, value) in planned.as_map()? {
        if holds_unknown(value) {
            change.unknown.extend([" ", name.as_str()?]);
        }
    }
    Some(change)
}

/// Terraform uses MessagePack's extension types only for unknown values.
fn holds_unknown(value: &Value) -> bool {
    match value {
        Value::Ext(..) => true,
        Value::Array(items) => items.iter().any(holds_unknown),
        Value::Map(pairs) => pairs.iter().any(|(_, value)| holds_unknown(value)),
        _ => false,
    }
}

#[derive(Clone, Copy)]
enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// The fields of a protocol buffer's message, with their numbers. A plan uses only two wire types.
fn fields(mut message: &[u8]) -> Option<Vec<(u64, Field<'_>)>> {
    let mut fields = Vec::new();
    while !message.is_empty() {
        let (tag, number) = (varint(&mut message)?, varint(&mut message)?);
        let field = match tag & 7 {
            0 => Field::Number(number),
            2 => Field::Bytes(message.split_off(..usize::try_from(number).ok()?)?),
            _ => return None,
        };
        fields.push((tag >> 3, field));
    }
    Some(fields)
}

fn varint(message: &mut &[u8]) -> Option<u64> {
    let last = message.iter().take(10).position(|byte| *byte < 0x80)?;
    let digits = message.split_off(..=last)?.iter().rev();
    Some(digits.fold(0, |number, byte| number << 7 | u64::from(byte & 0x7F)))
}

fn last<'a>(fields: &[(u64, Field<'a>)], wanted: u64) -> Option<Field<'a>> {
    Some(fields.iter().rfind(|(number, _)| *number == wanted)?.1)
}

fn bytes_of<'a>(fields: &[(u64, Field<'a>)], wanted: u64) -> Option<&'a [u8]> {
    match last(fields, wanted)? {
        Field::Bytes(bytes) => Some(bytes),
        Field::Number(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tag(number: u8, wire_type: u8) -> Vec<u8> {
        vec![number << 3 | wire_type | 0x80, number >> 4]
    }

    fn number(field: u8, value: u8) -> Vec<u8> {
        [tag(field, 0), vec![value]].concat()
    }

    fn bytes(field: u8, content: &[u8]) -> Vec<u8> {
        [&tag(field, 2)[..], &[content.len() as u8], content].concat()
    }

    /// Its `id` is unknown, its `name` is known, and its `tags` hold an unknown value.
    fn change(field: u8, action: u8) -> Vec<u8> {
        let planned = b"\x83\xA2id\xD4\0\0\xA4name\xA1a\xA4tags\x81\xA1k\x91\xC7\x01\x0C\x80";
        let values = [&b"\x80"[..], planned].map(|value| bytes(2, &bytes(1, value)));
        let change = [number(1, action), values.concat()].concat();
        bytes(field, &[bytes(13, b"a.b[0]"), bytes(9, &change)].concat())
    }

    fn plan(more: &[u8]) -> Vec<u8> {
        [&number(1, 3)[..], &change(3, 3), more].concat()
    }

    #[test]
    fn a_change_has_its_address_its_action_and_its_unknown_attributes() {
        let drift = change(18, 3);
        let changes = changes_in(&plan(&[change(3, 1), drift].concat())).unwrap();
        let actions: Vec<_> = changes.iter().map(|change| change.action).collect();
        assert_eq!(actions, [Action::Update, Action::Create]);
        assert_eq!(changes[0].address.to_string(), "a.b[0]");
        let unknown = ["id", "name", "tags"].map(|name| changes[0].is_unknown(Some(name)));
        assert_eq!(unknown, [true, false, true]);
    }

    #[test]
    fn a_plan_that_does_anything_else_has_no_outline() {
        let other_actions = [2, 4, 5, 6, 7, 8, 9, 10].map(|action| change(3, action));
        let other_fields = [
            number(1, 4),
            number(17, 1),
            change(18, 5),
            number(20, 1),
            bytes(27, b""),
            bytes(99, b""),
            bytes(2, &bytes(1, OUR_VARIABLE.as_bytes())),
        ];
        for more in other_actions.iter().chain(&other_fields) {
            assert!(changes_in(&plan(more)).is_none(), "{more:?}");
        }
        assert!(changes_in(b"").is_none());
    }

    #[test]
    fn a_change_that_is_cut_off_has_no_outline_and_no_damage_causes_a_panic() {
        let whole = plan(b"");
        for at in number(1, 3).len() + 1..whole.len() {
            assert!(changes_in(&whole[..at]).is_none(), "{at}");
            for byte in 0..=u8::MAX {
                changes_in(&[&whole[..at], &[byte], &whole[at + 1..]].concat());
            }
        }
    }
}

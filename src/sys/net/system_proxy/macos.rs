//! The proxies in System Settings, which `scutil --proxy` shows.

use super::SystemProxy;
use system_configuration::{
    core_foundation::{
        array::CFArray,
        base::{CFType, TCFType},
        number::CFNumber,
        string::CFString,
    },
    dynamic_store::SCDynamicStoreBuilder,
};

pub fn read() -> Option<SystemProxy> {
    let store = SCDynamicStoreBuilder::new("kubemoor").build()?;
    let settings = store.get_proxies()?;
    let get = |key: &str| Some(CFType::clone(&*settings.find(CFString::new(key))?));
    let number = |key: &str| get(key)?.downcast::<CFNumber>()?.to_i32();
    let is_on = |key: &str| number(key).is_some_and(|value| value != 0);
    let proxy = |scheme: &str| {
        let host = get(&format!("{scheme}Proxy")).filter(|_| is_on(&format!("{scheme}Enable")))?;
        let host = text(&host)?;
        Some(match number(&format!("{scheme}Port")) {
            Some(port) => format!("{host}:{port}"),
            None => host,
        })
    };
    Some(SystemProxy {
        http: proxy("HTTP").unwrap_or_default(),
        https: proxy("HTTPS").unwrap_or_default(),
        exceptions: get("ExceptionsList").and_then(texts).unwrap_or_default(),
        excludes_simple_names: is_on("ExcludeSimpleHostnames"),
    })
}

fn text(value: &CFType) -> Option<String> {
    Some(value.downcast::<CFString>()?.to_string())
}

#[allow(
    unsafe_code,
    reason = "core-foundation gives the members of an array of unknown type as bare pointers"
)]
fn texts(list: CFType) -> Option<Vec<String>> {
    let list = list.downcast::<CFArray>()?;
    // SAFETY: every member of an array in a property list is a Core Foundation object, and `list`
    // keeps it alive until it is retained here.
    let members = (list.iter()).map(|member| unsafe { CFType::wrap_under_get_rule(*member) });
    Some(members.filter_map(|member| text(&member)).collect())
}

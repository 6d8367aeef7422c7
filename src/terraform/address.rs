//! Resource addresses, such as `module.eks["prod"].aws_eks_cluster.this[0]`.

/// Splits at the dots outside quotes: `a["b.c"].d` is `a["b.c"]` and `d`.
pub fn segments(address: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut is_quoted = false;
    let mut is_escaped = false;
    for (at, character) in address.char_indices() {
        match character {
            '"' if !is_escaped => is_quoted = !is_quoted,
            '.' if !is_quoted => {
                parts.push(&address[start..at]);
                start = at + 1;
            }
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    parts.push(&address[start..]);
    parts
}

/// `this[0]` becomes `this`.
pub fn without_key(segment: &str) -> &str {
    segment.split('[').next().unwrap_or(segment)
}

/// The address of the block that declares an instance.
pub fn without_keys(address: &str) -> String {
    let names: Vec<_> = segments(address).into_iter().map(without_key).collect();
    names.join(".")
}

/// The resource type in an address.
pub fn kind_of(address: &str) -> &str {
    segments(address)
        .into_iter()
        .nth_back(1)
        .unwrap_or_default()
}

pub fn is_data(address: &str) -> bool {
    segments(address).chunks(2).any(|pair| pair[0] == "data")
}

/// Whether `instance` is, or is one of, the resources that `address` names.
pub fn covers(address: &str, instance: &str) -> bool {
    let (wanted, actual) = (segments(address), segments(instance));
    let agree =
        |(wanted, actual): (&&str, &str)| *wanted == actual || *wanted == without_key(actual);
    wanted.len() == actual.len() && wanted.iter().zip(actual).all(agree)
}

/// The names of the module calls in an address, outermost first.
pub fn module_path(address: &str) -> Vec<&str> {
    let parts = segments(address);
    let (pairs, _) = parts.as_chunks();
    pairs
        .iter()
        .take_while(|[word, _]| *word == "module")
        .map(|[_, name]| *name)
        .collect()
}

/// The address of the module at the end of a path of calls. The root module's is empty.
pub fn module_address(path: &[&str]) -> String {
    let calls: Vec<_> = path.iter().map(|name| format!("module.{name}")).collect();
    calls.join(".")
}

/// The module that holds a resource.
pub fn module_of(address: &str) -> String {
    module_address(&module_path(address))
}

/// The full address of something that a module calls `local`.
pub fn within(module: &str, local: &str) -> String {
    if module.is_empty() {
        local.to_owned()
    } else {
        format!("{module}.{local}")
    }
}

/// Whether a word from a log has the form of a resource's address.
pub fn is_resource_address(word: &str) -> bool {
    let is_identifier = |name: &str| {
        !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || c == '_' || c == '-')
    };
    let parts = segments(word);
    let own = &parts[2 * module_path(word).len()..];
    let has_type_and_name = matches!(own, [_, _] | ["data" | "ephemeral", _, _]);
    has_type_and_name && parts.iter().all(|part| is_identifier(without_key(part)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_may_hold_dots_quotes_and_brackets() {
        let address = r#"module.eks["a.\"b]"].data.aws_eks_cluster.this[0]"#;
        assert_eq!(
            without_keys(address),
            "module.eks.data.aws_eks_cluster.this"
        );
        assert_eq!(module_of(address), r#"module.eks["a.\"b]"]"#);
        assert_eq!(kind_of(address), "aws_eks_cluster");
        assert!(is_data(address) && is_resource_address(address));
        assert!(covers("module.eks.data.aws_eks_cluster.this", address));
        assert!(!covers("module.eks.data.aws_eks_cluster.this[1]", address));
    }

    #[test]
    fn other_words_are_no_addresses() {
        for word in ["", "module.a", "a.b.c", "http://a.b", "provider[\"a.b/c\"]"] {
            assert!(!is_resource_address(word), "{word}");
        }
    }
}

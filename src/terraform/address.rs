//! Resource addresses, such as `module.eks["prod"].aws_eks_cluster.this[0]`.

/// Splits at the dots outside brackets: `a["b.c"].d` is `a["b.c"]` and `d`.
pub fn segments(address: &str) -> Vec<&str> {
    let (mut parts, mut start, mut quoted, mut escaped) = (Vec::new(), 0, false, false);
    for (at, character) in address.char_indices() {
        match character {
            '"' if !escaped => quoted = !quoted,
            '.' if !quoted => {
                parts.push(&address[start..at]);
                start = at + 1;
            }
            _ => {}
        }
        escaped = character == '\\' && !escaped;
    }
    parts.push(&address[start..]);
    parts
}

pub fn without_key(segment: &str) -> &str {
    segment.split('[').next().unwrap_or(segment)
}

pub fn without_keys(address: &str) -> String {
    segments(address)
        .into_iter()
        .map(without_key)
        .collect::<Vec<_>>()
        .join(".")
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
    wanted.len() == actual.len()
        && wanted
            .iter()
            .zip(actual)
            .all(|(wanted, actual)| *wanted == actual || *wanted == without_key(actual))
}

/// The names of the module calls in an address, outermost first.
pub fn module_path(address: &str) -> Vec<&str> {
    segments(address)
        .as_chunks()
        .0
        .iter()
        .take_while(|[word, _]| *word == "module")
        .map(|[_, name]| *name)
        .collect()
}

pub fn prefix(path: &[&str]) -> String {
    path.iter().map(|name| format!("module.{name}.")).collect()
}

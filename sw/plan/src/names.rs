//! The names of nodes and units, and the paths that are made of them.

use ferrogate_spec::suggest::advice;

/// Why `name` cannot be that of a node or a unit, if it cannot.
pub(crate) fn flaw_in(name: &str) -> Option<&'static str> {
    let is_reserved = |c: char| c.is_control() || "/[]=".contains(c);
    (!(1..=100).contains(&name.chars().count()) || name.contains(is_reserved))
        .then_some("a name has 1 to 100 characters, and no / [ ] = or control character")
}

/// Advice on an unknown name. Of many `names`, only those that start most like it are listed.
pub(crate) fn suggest<'a>(given: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 12;
    let mut names: Vec<_> = names.into_iter().collect();
    let unlisted = names.len().saturating_sub(LISTED);
    let shared = |name: &str| name.chars().zip(given.chars()).take_while(|(a, b)| a == b).count();
    names.sort_by_key(|name| (std::cmp::Reverse(shared(name)), name.len(), *name));
    names.truncate(LISTED);
    match unlisted {
        0 => advice(given, names),
        _ => format!("{} and {unlisted} more", advice(given, names)),
    }
}

/// The path of the member `name` of the group at `path`, which is empty for the root.
pub(crate) fn join(path: &str, name: &str) -> String {
    if path.is_empty() { name.into() } else { format!("{path}/{name}") }
}

/// `path[1]`, `path[2]` and so on, or just `path` if there is one.
pub(crate) fn numbered(path: String, count: usize) -> Vec<String> {
    match count {
        1 => vec![path],
        _ => (1..=count).map(|number| format!("{path}[{number}]")).collect(),
    }
}

//! The second half of a message about an unknown name.

/// Lists `choices`, after the nearest of them if `given` looks like a slip.
pub fn advice<S: ToString>(given: &str, choices: impl IntoIterator<Item = S>) -> String {
    let choices: Vec<_> = choices.into_iter().map(|choice| choice.to_string()).collect();
    let given = given.trim().to_lowercase();
    let nearest = choices
        .iter()
        .filter(|choice| choice.starts_with(char::is_alphabetic))
        .map(|choice| (strsim::jaro_winkler(&given, choice), choice))
        .filter(|(likeness, _)| *likeness > 0.8)
        .min_by(|a, b| b.0.total_cmp(&a.0));
    let list = choices.join(", ");
    match nearest {
        Some((_, choice)) => format!("did you mean `{choice}`? The choices are {list}"),
        None => format!("the choices are {list}"),
    }
}

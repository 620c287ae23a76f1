//! The second half of a message about an unknown name.

/// Lists `choices`, after the nearest of them if `given` looks like a slip.
pub fn advice<S: ToString>(given: &str, choices: impl IntoIterator<Item = S>) -> String {
    let choices: Vec<_> = choices.into_iter().map(|choice| choice.to_string()).collect();
    let list = choices.join(", ");
    match nearest(given, &choices) {
        Some(choice) => format!("did you mean `{choice}`? The choices are {list}"),
        None => format!("the choices are {list}"),
    }
}

/// The one of `choices` that `given` looks like a slip for, if any.
pub fn nearest<'a>(given: &str, choices: &'a [impl AsRef<str>]) -> Option<&'a str> {
    let given = given.trim().to_lowercase();
    let words = choices.iter().map(AsRef::as_ref).filter(|it| it.starts_with(char::is_alphabetic));
    let alike = words.map(|word| (strsim::jaro_winkler(&given, word), word));
    alike.filter(|(likeness, _)| *likeness > 0.8).min_by(|a, b| b.0.total_cmp(&a.0)).map(|it| it.1)
}

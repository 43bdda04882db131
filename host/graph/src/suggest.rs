//! Suggestions for misspelt names.

/// A hint that names the candidate nearest to `name`, if one is near enough to be a slip.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let name = name.to_lowercase();
    let allowed = (name.len() / 3).clamp(1, 3);
    let near = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(name.len()) <= allowed);
    let (distance, nearest) =
        near.map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate)).min()?;
    (distance <= allowed && distance < name.len()).then(|| format!("did you mean `{nearest}`?"))
}

/// Names for a message, cut short where there are many.
pub(crate) fn some_of<S: AsRef<str>>(names: impl ExactSizeIterator<Item = S>) -> String {
    const SHOWN: usize = 5;
    let more = names.len().saturating_sub(SHOWN);
    let shown = names.take(SHOWN).map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{shown} and {more} more") } else { shown }
}

/// A slot as a hint must spell it in wadi.toml. That of an inner project has a dot.
pub fn toml_key(slot: &str) -> String {
    if slot.contains('.') { format!("{slot:?}") } else { slot.to_owned() }
}

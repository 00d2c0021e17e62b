//! Phrases that many messages share.

use std::fmt::Display;

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// "`a`, `b` or `c`", with `conjunction` before the last.
pub fn quoted_list(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    let quoted: Vec<_> = items.into_iter().map(|item| format!("`{item}`")).collect();
    match quoted.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => quoted.concat(),
    }
}

/// "1 value", "2 values".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "1 output is", "2 outputs are".
pub fn count_is(number: usize, noun: &str) -> String {
    format!("{} {}", count(number, noun), if number == 1 { "is" } else { "are" })
}

/// Cuts text that could be of any length down to what fits in a message.
pub fn excerpt(text: &str) -> String {
    const MOST_CHARACTERS: usize = 60;
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.to_owned(),
    }
}

/// The candidate that `word` is probably a misspelling of.
pub fn near_miss<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |text: &str| text.to_lowercase().replace(['_', '-'], "");
    let typed = plain(word);
    let slips_allowed = |length: usize| match length {
        0..=2 => 0,
        3..=7 => 1,
        _ => 2,
    };
    candidates
        .into_iter()
        .filter(|candidate| *candidate != word && candidate.len().abs_diff(word.len()) <= 4)
        .map(|candidate| (strsim::osa_distance(&typed, &plain(candidate)), candidate))
        .filter(|(slips, candidate)| *slips <= slips_allowed(candidate.len()))
        .min_by_key(|(slips, _)| *slips)
        .map(|(_, candidate)| candidate)
}

/// Help for a `word` that is not among `candidates`: the nearest one, or else all of them.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str> + Clone) -> Option<String> {
    const MOST_LISTED: usize = 12;
    if let Some(meant) = near_miss(word, candidates.clone()) {
        return Some(format!("did you mean `{meant}`?"));
    }
    let all: Vec<_> = candidates.into_iter().collect();
    (1..=MOST_LISTED).contains(&all.len()).then(|| format!("use {}", quoted_list(all, "or")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_misses_allow_for_length_case_and_separators() {
        let keys = ["packedInputs", "name", "x"];
        assert_eq!(near_miss("packed_input", keys), Some("packedInputs"));
        assert_eq!(near_miss("nmae", keys), Some("name"));
        assert_eq!(near_miss("rank", keys), None);
        assert_eq!(near_miss("y", keys), None);
    }
}

//! Cuts lines to a budget of tokens.

use crate::base::json::clip;
use crate::page::views::Line;

/// Kept for the line that says where the cut is.
const NOTICE_TOKENS: usize = 30;

/// A little more than the o200k tokenizer counts, without carrying its tables.
pub fn tokens(text: &str) -> usize {
    let mut tenths = 0;
    let mut last = '\n';
    for ch in text.chars() {
        tenths += match ch {
            'a'..='z' if last.is_ascii_alphabetic() => 1,
            'A'..='Z' if last.is_ascii_uppercase() => 4,
            '0'..='9' if last.is_ascii_digit() => 4,
            '0'..='9' if last == ' ' => 20,
            ' ' if last != '\n' => 0,
            _ if ch.is_ascii_punctuation() && last.is_ascii_punctuation() => 5,
            _ if ch.is_ascii() => 9,
            _ => [0, 0, 6, 11, 28][ch.len_utf8()],
        };
        last = ch;
    }
    tenths / 10 + 1
}

/// What is left of a budget beside the notice. 0 is no limit.
pub fn room_in(max_tokens: usize) -> usize {
    if max_tokens == 0 { usize::MAX } else { max_tokens.saturating_sub(NOTICE_TOKENS).max(NOTICE_TOKENS) }
}

/// A line that alone is over the budget is clipped.
pub fn fitted(line: &Line, max_tokens: usize) -> String {
    let (text, room) = (line.shown(0), room_in(max_tokens));
    match if max_tokens == 0 { 0 } else { tokens(&text) + 1 } {
        used if used > room => clip(&text, (text.chars().count() * room / used).max(60)),
        _ => text,
    }
}

/// The lines from `from` that fit, and the index of the first that does not. 0 is no limit.
pub fn take(lines: &[Line], from: usize, max_tokens: usize) -> (String, Option<usize>) {
    let room = room_in(max_tokens);
    let (mut shown, mut used) = (Vec::new(), 0);
    for (at, line) in lines.iter().enumerate().skip(from) {
        let text = line.shown(0);
        used += if max_tokens == 0 { 0 } else { tokens(&text) + 1 };
        if used <= room {
            shown.push(text);
        } else if at == from {
            shown.push(fitted(line, max_tokens));
        } else {
            return (shown.join("\n"), Some(at));
        }
    }
    (shown.join("\n"), None)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::json::seeded())]
        #[test]
        fn the_parts_give_each_line_once(texts in prop::collection::vec("\\PC{1,80}", 1..40), budget in 1..400usize) {
            let lines: Vec<_> = texts.into_iter().map(|text| Line { depth: 0, text }).collect();
            let (mut next, mut count) = (Some(0), 0);
            while let Some(from) = next {
                let (part, rest) = take(&lines, from, budget);
                prop_assert!(rest.is_none_or(|rest| rest > from));
                (next, count) = (rest, count + part.split('\n').count());
            }
            prop_assert_eq!(count, lines.len());
        }
    }
}

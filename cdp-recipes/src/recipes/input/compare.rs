//! Whether a field holds what it was given. A page may lay a text out in its own way, but not change what it says.

use std::sync::LazyLock;

use regex::Regex;

use crate::element::field::Kind;

/// What masks put between the parts of a value, and take out of it.
const SEPARATORS: &str = " -()/.,:+'\u{a0}\u{202f}";
const INVISIBLE: [char; 3] = ['\u{200b}', '\u{2060}', '\u{feff}'];

fn only(keep: impl Fn(&char) -> bool, text: &str) -> String {
    text.chars().filter(keep).collect()
}

fn ink(text: &str) -> String {
    only(|ch| !ch.is_whitespace() && !INVISIBLE.contains(ch), text)
}

/// Whether a field that now reads `after` holds the old text followed by the new.
pub fn holds(kind: Kind, after: &str, before: &str, added: &str, ignore_spaces: bool) -> bool {
    let expected = format!("{before}{added}");
    let lines = |text: &str| text.replace('\u{a0}', " ").replace(INVISIBLE, "").trim_end().to_owned();
    match kind {
        Kind::Segments => only(char::is_ascii_alphanumeric, after) == only(char::is_ascii_alphanumeric, added),
        // Such an editor may wrap and pad what it draws.
        Kind::Proxy => ink(after) == ink(&expected),
        // The screen may have scrolled, and the same command may stand on it already.
        Kind::Terminal => {
            let (after, before, added) = (ink(after), ink(before), ink(added));
            after != before
                && (after.ends_with(&added) || after.matches(&added).count() > before.matches(&added).count())
        }
        Kind::Editor if ignore_spaces => ink(after) == ink(&expected),
        Kind::Editor => lines(after) == lines(&expected),
        Kind::Line => after == expected || is_formatted(after, &expected),
        _ => after == expected,
    }
}

/// Whether `after` is `before` with the text put in at one place, perhaps instead of a part.
pub fn is_spliced(after: &str, before: &str, added: &str) -> bool {
    let [after, before, added] = [after, before, added].map(ink);
    let head = after.bytes().zip(before.bytes()).take_while(|(one, other)| one == other).count();
    let tail = after.bytes().rev().zip(before.bytes().rev()).take_while(|(one, other)| one == other).count();
    let Some(kept) = after.len().checked_sub(added.len()).filter(|kept| *kept <= before.len()) else { return false };
    (kept.saturating_sub(tail)..=head.min(kept)).any(|at| after.as_bytes()[at..].starts_with(added.as_bytes()))
}

/// Whether the page has added characters of its own, as a mask does, and not only taken some away.
///
/// A mask's letters are a unit, or an outline such as `dd/mm/yyyy`. Words are the page's own answer.
pub fn shows_a_mask(after: &str, given: &str) -> bool {
    let (after, given) = (after.to_lowercase(), given.to_lowercase());
    let is_word = |run: &str| run.chars().count() > 3 && !run.chars().all(|ch| run.starts_with(ch));
    let has_words = after.split(|ch: char| !ch.is_alphabetic()).any(|run| is_word(run) && !given.contains(run));
    let mut given = given.chars();
    !has_words && !after.chars().all(|ch| given.any(|own| own == ch))
}

/// Whether a field's text is a mask's outline or its work, such as `__/__` or `(555) 123-4567`.
pub fn looks_masked(text: &str) -> bool {
    static MASKED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[\d\W_]*(__|_\W_|\(\d+\))[\d\W_]*$").expect("it is fixed"));
    MASKED.is_match(text)
}

/// The amount that a text such as `$1,234.50` or `1.234,5 kg` stands for, and whether it has a fraction.
fn amount(text: &str) -> Option<(f64, bool)> {
    static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
        let whole = r"[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:[\s']\d{3})+)|\d+";
        Regex::new(&format!(r"^([-−])?[^\d+(_−-]{{0,4}}?([-−])?({whole})(?:[.,](\d+))?[^\d_]{{0,5}}$"))
            .expect("it is fixed")
    });
    let parts = AMOUNT.captures(text.trim())?;
    let sign = if parts.get(1).or(parts.get(2)).is_some() { "-" } else { "" };
    let (whole, fraction) = (only(char::is_ascii_digit, &parts[3]), parts.get(4).map(|part| part.as_str()));
    Some((format!("{sign}{whole}.{}", fraction.unwrap_or("0")).parse().ok()?, fraction.is_some()))
}

fn is_formatted(after: &str, wanted: &str) -> bool {
    let is_plain_number = wanted.trim().bytes().all(|byte| byte.is_ascii_digit() || b"-.,".contains(&byte));
    // A moved decimal point or a lost sign is another value, though the digits are the same.
    if let (Some((now, has_fraction)), Some((meant, had_fraction))) = (amount(after), amount(wanted))
        && is_plain_number
        && (has_fraction || had_fraction || meant < 0.0 || now < 0.0)
    {
        return now == meant;
    }
    let content = |text: &str| only(|ch| !SEPARATORS.contains(*ch), text).to_lowercase();
    let (now, meant) = (content(after), content(wanted));
    let has_digits = meant.contains(|ch: char| ch.is_ascii_digit());
    // Among words a space or a stop is part of what they say.
    if !has_digits || wanted.contains('@') {
        return after.trim().to_lowercase() == wanted.trim().to_lowercase();
    }
    let Some((prefix, suffix)) = now.split_once(&meant) else { return false };
    let is_unit = |part: &str| part.chars().count() <= 3 && !part.contains(|ch: char| ch.is_ascii_digit() || ch == '_');
    let is_country_code = after.starts_with('+') && prefix.len() <= 3 && suffix.is_empty() && meant.len() >= 7;
    now == meant || is_country_code || (is_plain_number && is_unit(prefix) && is_unit(suffix))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_editors_padding_is_no_change_but_a_lost_line_is() {
        assert!(holds(Kind::Editor, "a\u{a0} b\u{200b}\n", "a", "  b", false));
        assert!(!holds(Kind::Editor, "a\nb", "", "a\n\nb", false));
        assert!(!holds(Kind::Lines, "a ", "", "a", false));
    }

    #[test]
    fn formatting_is_no_failure_but_another_value_is() {
        let same = [
            ("5551234567", "(555) 123-4567"),
            ("555-123-4567", "+1 (555) 123-4567"),
            ("1234.5", "$1,234.50"),
            ("1234.5", "1.234,50 €"),
            ("1234", "1,234.00"),
            ("1234", "1 234 kg"),
            ("31122030", "31.12.2030"),
            ("sw1a1aa", "SW1A 1AA"),
            ("ada ", "ADA"),
        ];
        let other = [
            ("1234", "12.34"),
            ("1.5", "15"),
            ("-5", "5"),
            ("55512", "(555) 12_-____"),
            ("5551234567", "(551) 234-567"),
            ("Ada Lovelace", "AdaLovelace"),
            ("a.b1@c.de", "ab1@c.de"),
            ("abc123", "123"),
            ("12", "120"),
            ("-", ""),
        ];
        for (wanted, after) in same {
            assert!(is_formatted(after, wanted), "{wanted} as {after}");
        }
        for (wanted, after) in other {
            assert!(!is_formatted(after, wanted), "{wanted} as {after}");
        }
    }

    #[test]
    fn a_masks_outline_is_told_from_a_pages_answer() {
        assert!(["(___) ___", "dd/mm/yyyy", "0 kg"].iter().all(|after| shows_a_mask(after, "555")));
        assert!(!["", "55", "Not known"].iter().any(|after| shows_a_mask(after, "555")));
    }

    proptest! {
        #![proptest_config(crate::base::json::seeded())]
        #[test]
        fn a_text_is_found_wherever_it_was_put(head in "[abé]{0,6}", old in "[abé]{0,3}", new in "[abé]{1,3}", tail in "[abé]{0,6}") {
            let before = format!("{head}{old}{tail}");
            let after = format!("{head}{new}{tail}");
            prop_assert!(is_spliced(&after, &before, &new));
            prop_assert!(!is_spliced(&format!("x{after}"), &before, &new), "a stray letter passed");
        }
    }
}

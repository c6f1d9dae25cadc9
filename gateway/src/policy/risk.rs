//! Destructive clicks. This guards against slips. Against an agent that means harm there are the levels.

use std::sync::LazyLock;

use cdp_recipes::{Code, Guard, Pressable, Result};
use regex::Regex;

use crate::base::config::Risk;

/// One kind of line in `risky-words.txt`.
struct Words {
    /// Each with a space on both sides.
    whole: Vec<String>,
    anywhere: Vec<&'static str>,
}

static FORCE: LazyLock<Words> = LazyLock::new(|| Words::of("force"));
static STRICT: LazyLock<Words> = LazyLock::new(|| Words::of("strict"));
static ICON: LazyLock<Words> = LazyLock::new(|| Words::of("icon"));
static HARMLESS: LazyLock<Words> = LazyLock::new(|| Words::of("harmless"));

/// In lower case, with one space around each word. A change of script parts words too.
fn spaced(label: &str) -> String {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{Latin}\d]+|[\p{L}\p{M}--\p{Latin}]+").expect("the expression is fixed"));
    WORD.find_iter(&label.to_lowercase()).fold(" ".into(), |text, word| text + word.as_str() + " ")
}

impl Words {
    fn of(kind: &str) -> Self {
        let mut words = Self { whole: Vec::new(), anywhere: Vec::new() };
        for mut line in include_str!("risky-words.txt").lines().map(|line| line.split(' ')) {
            match (line.next() == Some(kind), line.next()) {
                (true, Some("zh" | "ja" | "ko")) => words.anywhere.extend(line),
                (true, _) => words.whole.extend(line.map(spaced)),
                _ => {}
            }
        }
        words
    }

    fn are_in(&self, spaced: &str) -> bool {
        // Two-character Chinese labels are often set with a space between.
        let unspaced = if spaced.is_ascii() { String::new() } else { spaced.replace(' ', "") };
        self.whole.iter().any(|word| spaced.contains(word)) || self.anywhere.iter().any(|word| unspaced.contains(word))
    }

    fn removed_from(&self, spaced: &str) -> String {
        let words = self.whole.iter().map(String::as_str).chain(self.anywhere.iter().copied());
        words.fold(spaced.into(), |text, word| if text.contains(word) { text.replace(word, " ") } else { text })
    }
}

pub struct RiskGuard {
    pub risk: Risk,
    pub forced: bool,
}

impl Guard for RiskGuard {
    fn is_destructive(&self, target: &Pressable) -> bool {
        let is_risky = |text: &String| FORCE.are_in(text) || STRICT.are_in(&HARMLESS.removed_from(text));
        let [mut labels, mut hints] =
            [&target.labels, &target.hints].map(|texts| texts.iter().map(|text| spaced(text)));
        target.is_button_like
            && (labels.any(|label| is_risky(&label)) || hints.any(|hint| is_risky(&hint) || ICON.are_in(&hint)))
    }

    fn needs_force(&self, target: &Pressable) -> bool {
        match self.risk {
            Risk::Off => false,
            Risk::Force => target.is_button_like && target.labels.iter().any(|label| FORCE.are_in(&spaced(label))),
            Risk::Strict | Risk::Ask => self.is_destructive(target),
        }
    }

    fn asks(&self) -> bool {
        self.risk == Risk::Ask
    }

    fn permit(&self, target: &Pressable) -> Result<()> {
        if (self.forced && !self.asks()) || !self.needs_force(target) {
            return Ok(());
        }
        let error = Code::DestructiveActionBlocked
            .error(format!("{:?} looks destructive, so it was not pressed.", target.text))
            .with("target", target);
        Err(if self.asks() {
            error.with_hint("It needs the person's approval (risk = \"ask\"). Press it with a `click` of its own, which waits for that.")
        } else {
            error
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether it is stopped at `force`, and at `strict`.
    fn stops(label: &str, hint: &str) -> [bool; 2] {
        let mut target = Pressable::default();
        (target.is_button_like, target.labels, target.hints) = (true, vec![label.into()], vec![hint.into()]);
        [Risk::Force, Risk::Strict].map(|risk| RiskGuard { risk, forced: false }.permit(&target).is_err())
    }

    #[test]
    fn only_whole_words_count() {
        for label in ["DELETE row", "Save & close", "Log out", "确 认", "立即Pay"] {
            assert_eq!(stops(label, ""), [true, true], "{label}");
        }
        for label in ["Saved items", "Payment", "Sender", "Next", "取消", "Order by date", "Posts", "Bin 3", "購入履歴"]
        {
            assert_eq!(stops(label, ""), [false, false], "{label}");
        }
    }

    #[test]
    fn newer_words_and_hints_stop_no_released_script() {
        for label in [
            "Place your order",
            "Transfer €500",
            "LÖSCHEN",
            "Удалить",
            "今すぐ購入",
            "삭제",
            "भेजें",
            "حذف",
            "Merge pull request",
        ] {
            assert_eq!(stops(label, ""), [false, true], "{label}");
        }
        assert_eq!([stops("", "trash alt"), stops("More", "Delete all")], [[false, true]; 2]);
    }
}

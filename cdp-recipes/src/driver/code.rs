//! Turns the caller's own JavaScript into programs that a driver can run once.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use crate::base::error::{Code, Error};
use crate::driver::scripts::{AS_JSON, SERIALIZE};

/// Code that was sent to a page which has not answered yet runs within this time, or never.
pub const START_WITHIN: Duration = Duration::from_millis(50);

pub fn uncompiled(why: String) -> Error {
    Code::EvalError.error(why).with_hint("Correct the code. None of it ran.")
}

/// For a driver that has no console's way to run code: programs to try in turn until one compiles. Each gives a
/// promise of what `js/standalone/serialize.js` makes of the result, as JSON, and never throws.
pub fn forms(code: &str) -> Vec<String> {
    const MAX_SPLITS: usize = 4;
    let code = code.trim_end().trim_end_matches(';');
    // Statements give the value of their last expression. A split in the wrong place does not compile.
    let splits = code.rmatch_indices([';', '\n']).map(|(at, _)| code.split_at(at + 1));
    let splits =
        splits.filter(|(before, last)| before.ends_with(';') || ends_a_statement(before, last)).take(MAX_SPLITS);
    let bodies = [("", code)]
        .into_iter()
        .chain(splits)
        .map(|(before, last)| format!("{before} return ({}\n)", last.trim_start()));
    bodies
        .chain([code.to_owned()])
        .map(|body| format!("({})(async () => {{{body}\n}}).then({})", *SERIALIZE, *AS_JSON))
        .collect()
}

/// Whether the line break between the two does. Where it does not, a split would compile and mean something else.
fn ends_a_statement(before: &str, after: &str) -> bool {
    static GOES_ON: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b((for|while|if)\b[^{};]*\)|else|do)$").unwrap());
    let is_loop_head =
        before.lines().last().is_some_and(|line| line.contains("for (") && line.trim_end().ends_with(')'));
    !is_loop_head
        && !GOES_ON.is_match(before.trim_end())
        && !after.trim_start().starts_with(['(', '[', '`', '+', '-', '/'])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_loop_is_never_cut_off_from_its_body() {
        let returns_last = |code| crate::driver::code::forms(code).iter().any(|form| form.contains("return (b()"));
        assert!(["a(); b()", "a()\nb()", "if (a) {}\nb()"].into_iter().all(returns_last));
        assert!(!["for (;a;)\nb()", "for (x of a())\nb()", "if (a) c; else\nb()"].into_iter().any(returns_last));
    }
}

//! What changed between two snapshots, in few words.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use crate::base::json::clip;
use crate::page::views::Line;
use crate::recipes::seeing::snapshot::outline::outline;

pub const UNCHANGED: &str = "(no changes)";
const MAX_DIFF_TIME: Duration = Duration::from_millis(200);
/// Changes this short are told as changes, however small the page.
const ALWAYS_SHORT: usize = 200;
const MAX_LISTED_RUN: usize = 6;
const MAX_GONE_TEXTS: usize = 3;

/// None where the whole would be about as short.
pub fn changes(old: &[Line], new: &[Line]) -> Option<String> {
    if old == new {
        return Some(UNCHANGED.into());
    }
    let refs = |lines: &[Line]| lines.iter().flat_map(Line::refs).collect::<HashSet<_>>();
    let (old_refs, new_refs) = (refs(old), refs(new));
    let mut told = Vec::new();
    let mut gone = as_ranges(old.iter().flat_map(Line::refs).filter(|each| !new_refs.contains(each)).collect());
    let mut gone_texts = Vec::new();
    let mut last_heading = String::new();
    let mut steps = capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + MAX_DIFF_TIME));
    steps.retain(|step| !matches!(step, DiffOp::Equal { .. }));
    let left: HashSet<_> = steps.iter().flat_map(|step| &old[step.old_range()]).map(|line| &line.text).collect();
    let came: HashSet<_> = steps.iter().flat_map(|step| &new[step.new_range()]).map(|line| &line.text).collect();
    for step in steps {
        let (removed, added) = (&old[step.old_range()], &new[step.new_range()]);
        let texts = |lines: &[Line]| {
            lines
                .iter()
                .filter(|line| line.refs().next().is_none() && !line.text.ends_with(':'))
                .map(|line| line.text.clone())
                .collect::<Vec<_>>()
        };
        // A text that gave way to another is told by the new one.
        gone_texts.extend(texts(removed).into_iter().filter(|text| !came.contains(text)).skip(texts(added).len()));
        let Some(top) = added.iter().map(|line| line.depth).min() else { continue };
        let is_new = removed.is_empty() && !added.iter().flat_map(Line::refs).any(|each| old_refs.contains(&each));
        let before = &new[..step.new_range().start];
        let heading = match added.iter().all(|line| left.contains(&line.text)) {
            true => format!("moved{}, {}:", context(before, top), neighbour(before, top)),
            false => format!("{}{}:", if is_new { "new" } else { "changed" }, context(before, top)),
        };
        if heading != last_heading {
            told.push(heading.clone());
            last_heading = heading;
        }
        told.extend(outline(added, usize::MAX).shown.iter().map(|line| line.shown(top)));
    }
    gone.extend(gone_texts.iter().take(MAX_GONE_TEXTS).map(|text| clip(text, 60)));
    if gone_texts.len() > MAX_GONE_TEXTS {
        gone.push(format!("{} more lines", gone_texts.len() - MAX_GONE_TEXTS));
    }
    if !gone.is_empty() || told.is_empty() {
        told.push(format!("gone: {}", if gone.is_empty() { "an empty group".into() } else { gone.join(", ") }));
    }
    let told = told.join("\n");
    let whole: usize = new.iter().map(|line| line.text.len() + 2 * line.depth + 3).sum();
    (told.len() <= ALWAYS_SHORT || told.len() * 3 < whole * 2).then_some(told)
}

/// A long run of refs is told by its ends, such as `e5 to e90`.
fn as_ranges(refs: Vec<u64>) -> Vec<String> {
    let runs = refs.chunk_by(|one, next| one + 1 == *next);
    runs.flat_map(|run| match run {
        [first, .., last] if run.len() > MAX_LISTED_RUN => vec![format!("e{first} to e{last}")],
        _ => run.iter().map(|each| format!("e{each}")).collect(),
    })
    .collect()
}

/// What a line that has moved now follows, such as `after listitem: Tea`.
fn neighbour(before: &[Line], depth: usize) -> String {
    let sibling = before.iter().rposition(|line| line.depth <= depth).filter(|at| before[*at].depth == depth);
    // A row is known by the first thing in it.
    let named = sibling.and_then(|at| before[at..].iter().find(|line| !line.text.ends_with(':')));
    named.map_or("now first".into(), |line| format!("now after {}", clip(&line.text, 60)))
}

/// The nearest named ancestor, such as ` in dialog "Edit"`.
fn context(before: &[Line], mut depth: usize) -> String {
    for line in before.iter().rev() {
        if line.depth < depth {
            depth = line.depth;
            if let Some(end) = line.text.rfind('"').filter(|_| line.text.ends_with(':')) {
                return format!(" in {}", clip(&line.text[..=end], 60));
            }
        }
        if depth == 0 {
            break;
        }
    }
    String::new()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn button(reference: u64) -> Line {
        Line { depth: 0, text: format!("button [ref=e{reference}]") }
    }

    #[test]
    fn a_small_change_is_told_and_a_big_one_is_not() {
        let old: Vec<_> = (1..=40).map(button).collect();
        assert_eq!(changes(&old, &old).unwrap(), UNCHANGED);
        let new: Vec<_> = (2..=41).map(button).collect();
        assert_eq!(changes(&old, &new).unwrap(), "new:\n- button [ref=e41]\ngone: e1");
        assert_eq!(changes(&old, &(41..=80).map(button).collect::<Vec<_>>()), None);
    }

    #[test]
    fn a_reorder_is_a_move_and_nothing_is_gone() {
        let list = |names: [&str; 3]| names.map(|name| Line { depth: 0, text: format!("listitem: {name}") });
        assert_eq!(
            changes(&list(["a", "b", "c"]), &list(["b", "c", "a"])).unwrap(),
            "moved, now after listitem: c:\n- listitem: a"
        );
    }

    proptest! {
        #![proptest_config(crate::base::json::seeded())]
        #[test]
        fn the_changes_name_every_new_and_dead_ref(
            dropped in prop::collection::hash_set(10..60u64, 0..6),
            added in prop::collection::hash_set(60..99u64, 0..6),
            at in 0..40usize,
        ) {
            let old: Vec<_> = (10..60).map(button).collect();
            let mut new: Vec<_> = (10..60).filter(|each| !dropped.contains(each)).map(button).collect();
            new.splice(at..at, added.iter().copied().map(button));
            let told = changes(&old, &new).unwrap();
            let (shown, gone) = told.split_once("gone:").unwrap_or((&told, ""));
            for each in 10..99 {
                prop_assert_eq!(shown.contains(&format!("e{each}")), added.contains(&each));
                prop_assert_eq!(gone.contains(&format!("e{each}")), dropped.contains(&each));
            }
        }
    }
}

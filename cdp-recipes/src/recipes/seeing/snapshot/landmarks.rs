//! Folds the parts around a page's content that a reader has seen on an earlier page, and keeps their refs.

use std::collections::{HashMap, HashSet};

use crate::page::views::{Line, subtree_end};

const ROLES: &[&str] = &["banner", "navigation", "complementary", "contentinfo", "search", "menubar"];
const MIN_LINES: usize = 3;
const MAX_LINES: usize = 1000;
const MAX_KEPT: usize = 24;

/// The outermost ones, as ranges of lines.
fn landmarks(lines: &[Line]) -> Vec<std::ops::Range<usize>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while at < lines.len() {
        let end = if ROLES.contains(&lines[at].role()) { subtree_end(lines, at) } else { at + 1 };
        found.extend((MIN_LINES..=MAX_LINES).contains(&(end - at)).then_some(at..end));
        at = end;
    }
    found
}

/// Adds those of these lines to the known ones, except any with a ref that the reader was not shown.
pub fn remember(known: &mut Vec<Vec<Line>>, lines: &[Line], unseen: &HashSet<u64>) {
    for landmark in landmarks(lines).into_iter().map(|range| &lines[range]) {
        let refs: HashSet<_> = landmark.iter().flat_map(Line::refs).collect();
        if refs.is_disjoint(unseen) {
            // A ref means one thing, so an older landmark that has any of these is out of date.
            known.retain(|older| !older.iter().flat_map(Line::refs).any(|each| refs.contains(&each)));
            known.insert(0, landmark.to_vec());
        }
    }
    known.truncate(MAX_KEPT);
}

/// For each line of the new landmark, the line of the old that it is. Where the two differ, only a line that
/// stands once in both counts: another "Remove" may belong to another item.
fn pairs<'a>(old: &'a [Line], new: &[Line]) -> Vec<Option<&'a Line>> {
    let [old_texts, new_texts] = [old, new].map(|lines| lines.iter().map(Line::without_refs).collect::<Vec<_>>());
    if old_texts == new_texts {
        return old.iter().map(Some).collect();
    }
    let mut places: HashMap<&str, (Vec<usize>, usize)> = HashMap::new();
    old_texts.iter().enumerate().for_each(|(at, text)| places.entry(text).or_default().0.push(at));
    new_texts.iter().for_each(|text| places.entry(text).or_default().1 += 1);
    let pair = |(line, text): (&Line, &String)| match &places[&**text] {
        (olds, news)
            if (olds.len(), *news) == (1, 1)
                || (!olds.is_empty() && text.ends_with(':') && line.refs().next().is_none()) =>
        {
            Some(&old[olds[0]])
        }
        _ => None,
    };
    new.iter().zip(&new_texts).map(pair).collect()
}

/// Gives the folded lines, and for each new ref in what was folded the old one that is to stand for it.
pub fn fold(known: &[Vec<Line>], lines: &[Line]) -> (Vec<Line>, HashMap<u64, u64>) {
    let present: HashSet<_> = lines.iter().flat_map(Line::refs).collect();
    let (mut folded, mut inherited, mut from) = (Vec::new(), HashMap::new(), 0);
    let mut used = HashSet::new();
    for range in landmarks(lines) {
        let new = &lines[range.clone()];
        let alike = known
            .iter()
            .enumerate()
            .filter(|(nth, old)| !used.contains(nth) && old[0].without_refs() == new[0].without_refs());
        let paired = alike.map(|(nth, old)| (nth, old, pairs(old, new)));
        let Some((nth, old, mut paired)) = paired.rev().max_by_key(|(_, _, paired)| paired.iter().flatten().count())
        else {
            continue;
        };
        for (line, pair) in new.iter().zip(&mut paired) {
            // An old ref that still names something else here must keep doing so.
            *pair =
                pair.filter(|was| line.refs().zip(was.refs()).all(|(now, was)| now == was || !present.contains(&was)));
        }
        let changed: Vec<_> =
            new.iter().zip(&paired).skip(1).filter(|(_, pair)| pair.is_none()).map(|(line, _)| line).collect();
        let kept: HashSet<_> =
            paired.iter().flatten().flat_map(|was| was.refs()).chain(new.iter().flat_map(Line::refs)).collect();
        let gone: Vec<_> = old
            .iter()
            .flat_map(Line::refs)
            .filter(|each| !kept.contains(each))
            .map(|each| format!("e{each}"))
            .collect();
        if paired[0].is_none() || 2 * changed.len() >= new.len() || gone.len() > new.len() {
            continue;
        }
        used.insert(nth);
        for (line, was) in new.iter().zip(&paired).filter_map(|(line, pair)| Some((line, (*pair)?))) {
            inherited.extend(line.refs().zip(was.refs()).filter(|(now, was)| now != was));
        }
        let (head, depth) = (old[0].text.trim_end_matches(':'), new[0].depth);
        let gone = if gone.is_empty() { String::new() } else { format!("; gone: {}", gone.join(", ")) };
        let but = if changed.is_empty() { "" } else { ", but for:" };
        folded.extend_from_slice(&lines[from..range.start]);
        folded.push(Line { depth, text: format!("{head} (as before, with the same refs{gone}){but}") });
        folded.extend(changed.into_iter().map(|line| Line { depth: depth + 1, text: line.text.clone() }));
        from = range.end;
    }
    folded.extend_from_slice(&lines[from..]);
    (folded, inherited)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::page::views::parsed;

    fn menu(first: u64, names: &[&str]) -> Vec<Line> {
        let links = names.iter().zip(first..).map(|(name, each)| format!("\n  - link \"{name}\" [ref=e{each}]"));
        parsed(&format!("- navigation:{}", links.collect::<String>()))
    }

    fn folded(old: &[&str], new: &[&str], unseen: &[u64]) -> (Vec<String>, HashMap<u64, u64>) {
        let mut known = Vec::new();
        remember(&mut known, &menu(1, old), &unseen.iter().copied().collect());
        let (lines, inherited) = fold(&known, &menu(11, new));
        (lines.into_iter().map(|line| line.text).collect(), inherited)
    }

    #[test]
    fn only_what_was_shown_and_is_unmistakable_keeps_its_ref() {
        let (lines, inherited) = folded(&["A", "B", "B"], &["A", "B", "B"], &[]);
        assert_eq!((lines.len(), inherited), (1, HashMap::from([(11, 1), (12, 2), (13, 3)])));
        assert_eq!(folded(&["A", "B", "C"], &["A", "B", "C"], &[3]).0.len(), 4);

        let (lines, inherited) = folded(&["A", "B", "C", "x", "Del", "Del"], &["A", "B", "C", "Del"], &[]);
        assert_eq!(
            lines,
            ["navigation (as before, with the same refs; gone: e4, e5, e6), but for:", "link \"Del\" [ref=e14]"]
        );
        assert_eq!(inherited.len(), 3);
    }
}

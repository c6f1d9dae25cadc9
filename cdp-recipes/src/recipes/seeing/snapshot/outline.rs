//! Chooses the lines of a lean snapshot's first part: the start of each long table, and within a budget the top of
//! the page and the controls that a job ends with.

use std::collections::HashMap;

use crate::page::views::{Line, subtree_end};
use crate::recipes::seeing::snapshot::budget::{room_in, tokens};

/// A table is long from this many rows on, and its first ones are shown. Both count the header.
const LONG_TABLE: usize = 13;
const FIRST_ROWS: usize = 6;
/// A control that stands more often than this belongs to an item, and not to the page.
const MAX_TWINS: usize = 3;
const LONG_LIST: usize = 8;
/// A pager has about this many controls.
const AFTER_A_LIST: usize = 12;
const GAP_TOKENS: usize = 10;

pub struct Outline {
    /// With a note in the place of what is left out.
    pub shown: Vec<Line>,
    pub rest: Vec<Line>,
    /// The budget has left something out.
    pub is_cut: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Shown,
    Folded,
    Cut,
}

/// Each run of siblings with one role: the index of each, and the index after the last.
fn runs(lines: &[Line], at_least: usize) -> Vec<(Vec<usize>, usize)> {
    let (mut open, mut runs) = (Vec::<Vec<usize>>::new(), Vec::new());
    for at in 0..=lines.len() {
        let line = lines.get(at);
        let has_ended = |run: &mut Vec<usize>| {
            let first = &lines[run[0]];
            line.is_none_or(|line| {
                line.depth < first.depth || (line.depth == first.depth && line.role() != first.role())
            })
        };
        while let Some(run) = open.pop_if(has_ended) {
            runs.extend((run.len() >= at_least).then_some((run, at)));
        }
        match open.last_mut() {
            Some(run) if line.is_some_and(|line| line.depth == lines[run[0]].depth) => run.push(at),
            _ => open.push(vec![at]),
        }
    }
    runs
}

/// A row stays that has what the others lack, such as a pager or the fields for a new row.
fn fold_tables(lines: &[Line], places: &mut [Place]) {
    for (rows, _) in runs(lines, LONG_TABLE).into_iter().filter(|(rows, _)| lines[rows[0]].role() == "row") {
        let controls = |at: usize| lines[at..subtree_end(lines, at)].iter().flat_map(Line::refs).count();
        let cells = |at: usize| lines[at].text.matches(" | ").count();
        let usual = rows[1..FIRST_ROWS].iter().map(|at| (cells(*at), controls(*at))).max().unwrap_or_default();
        for (nth, &at) in rows.iter().enumerate().skip(FIRST_ROWS) {
            let is_footer = nth + 2 >= rows.len() && controls(at) > 0 && cells(at) < usual.0;
            let is_for_entry = nth + 1 == rows.len() && controls(at) > usual.1;
            if !is_footer && !is_for_entry {
                places[at..subtree_end(lines, at)].fill(Place::Folded);
            }
        }
    }
}

/// The controls that must not be cut, the most needed first.
fn vital(lines: &[Line]) -> Vec<usize> {
    let controls: Vec<_> = (0..lines.len()).filter(|at| lines[*at].refs().next().is_some()).collect();
    let mut twins = HashMap::<String, usize>::new();
    controls.iter().for_each(|at| *twins.entry(lines[*at].without_refs()).or_default() += 1);
    let own: Vec<_> = controls.into_iter().filter(|at| twins[&lines[*at].without_refs()] <= MAX_TWINS).collect();
    let mut lists = runs(lines, LONG_LIST);
    lists.sort_by_key(|(items, end)| std::cmp::Reverse(end - items[0]));
    let after_lists =
        lists.iter().take(2).flat_map(|(_, end)| own[own.partition_point(|at| at < end)..].iter().take(AFTER_A_LIST));
    let is_button = |at: &&usize| lines[**at].role() == "button";
    let is_guarded = |at: &&usize| is_button(at) && lines[**at].text.contains("[needs force]");
    let is_field = |at: &&usize| matches!(lines[**at].role(), "textbox" | "searchbox" | "combobox");
    // A form's own buttons are its last.
    let guarded = own.iter().rev().filter(is_guarded).take(AFTER_A_LIST / 2);
    let last = own.iter().rev().take(AFTER_A_LIST / 2);
    let others = own.iter().rev().filter(is_button).take(AFTER_A_LIST).chain(own.iter().rev().filter(is_field).take(2));
    guarded.chain(after_lists).chain(last).chain(others).copied().collect()
}

fn cut(lines: &[Line], places: &mut [Place], max_tokens: usize) {
    let cost = |at: usize| tokens(&lines[at].shown(0)) + 1;
    let open: Vec<_> = (0..lines.len()).filter(|at| places[*at] == Place::Shown).collect();
    let notes = places.windows(2).filter(|pair| pair == &[Place::Shown, Place::Folded]).count();
    let mut room = room_in(max_tokens).saturating_sub(notes * 2 * GAP_TOKENS);
    if open.iter().try_fold(room, |left, at| left.checked_sub(cost(*at))).is_some() {
        return;
    }
    let (mut kept, reserve) = (vec![false; lines.len()], room / 2);
    for at in vital(lines).into_iter().filter(|at| places[*at] == Place::Shown) {
        let is_beside_another = kept[at.saturating_sub(1)] || kept.get(at + 1) == Some(&true);
        let price = cost(at) + if is_beside_another { 0 } else { GAP_TOKENS };
        if !kept[at] && room >= reserve + price {
            (kept[at], room) = (true, room - price);
        }
    }
    let mut is_full = false;
    for at in open.into_iter().filter(|at| !kept[*at]) {
        is_full |= cost(at) > room && at > 0;
        match is_full {
            true => places[at] = Place::Cut,
            false => room = room.saturating_sub(cost(at)),
        }
    }
}

/// 0 is no limit, and folds no table either.
pub fn outline(lines: &[Line], max_tokens: usize) -> Outline {
    let mut places = vec![Place::Shown; lines.len()];
    if max_tokens > 0 {
        fold_tables(lines, &mut places);
        cut(lines, &mut places, max_tokens);
    }
    let (mut shown, mut rest) = (Vec::new(), Vec::new());
    let placed: Vec<_> = lines.iter().zip(&places).collect();
    let mut groups = placed.chunk_by(|one, other| (*one.1 == Place::Shown) == (*other.1 == Place::Shown)).peekable();
    while let Some(group) = groups.next() {
        let (depth, group_lines) = (group[0].0.depth, group.iter().map(|(line, _)| (*line).clone()));
        if *group[0].1 == Place::Shown {
            shown.extend(group_lines);
            continue;
        }
        rest.extend(group_lines);
        if group.iter().all(|(_, place)| **place == Place::Folded) {
            let rows = group.iter().filter(|(line, _)| line.depth == depth).count();
            shown
                .push(Line { depth, text: format!("({rows} more rows: extract gives them all, and find one's refs)") });
        } else if groups.peek().is_some() {
            shown.push(Line { depth, text: format!("(… {} lines)", group.len()) });
        }
    }
    Outline { shown, rest, is_cut: places.contains(&Place::Cut) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::page::views::parsed;

    proptest! {
        #![proptest_config(crate::base::json::seeded())]
        #[test]
        fn the_pager_and_the_save_button_outlast_any_list(role in "row|listitem", items in 0..400usize, links in 0..300usize, budget in 600..4000usize) {
            let list: String = (0..items).map(|at| format!("\n  - {role}: link \"Order {at}\" [ref=e{at}] | paid")).collect();
            let footer: String = (0..links).map(|at| format!("\n  - link \"Office {at}\" [ref=e{}]", 1000 + at)).collect();
            let vital = "\n- link \"Weiter\" [ref=e900]\n- button \"Save\" [ref=e901] [needs force]";
            let lines = parsed(&format!("- list:{list}{vital}\n- contentinfo:{footer}"));
            let Outline { shown, rest, .. } = outline(&lines, budget);
            prop_assert!(parsed(vital.trim()).iter().all(|line| shown.contains(line)));
            prop_assert!(shown.iter().map(|line| tokens(&line.shown(0)) + 1).sum::<usize>() <= budget);
            prop_assert_eq!(shown.iter().filter(|line| !line.text.starts_with('(')).count() + rest.len(), lines.len());
        }
    }
}

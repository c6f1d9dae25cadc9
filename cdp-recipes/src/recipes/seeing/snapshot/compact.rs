//! The lean form of a snapshot's lines: one for a table's row or a closed list, and one ref for a control.

use crate::page::views::{Line, subtree_end};

/// A row with more than this is a page's layout, and keeps its lines.
const MAX_ROW_LINES: usize = 100;
const MAX_ROW_BYTES: usize = 2000;
const ALL_OPTIONS_UP_TO: usize = 6;
const FIRST_OPTIONS: usize = 3;
const CELLS: &[&str] = &["cell", "gridcell", "columnheader", "rowheader"];
/// Without a name, these say nothing of one thing that they hold.
const WRAPPERS: &[&str] = &["generic", "listitem", "paragraph", "group", "list", "img"];
const CONTROLS: &[&str] = &[
    "button",
    "link",
    "checkbox",
    "radio",
    "switch",
    "tab",
    "option",
    "menuitem",
    "menuitemcheckbox",
    "menuitemradio",
    "combobox",
    "textbox",
    "searchbox",
];

pub fn compact(lines: &[Line]) -> Vec<Line> {
    let mut lean = Vec::with_capacity(lines.len());
    // The depths of the wrappers that were dropped above the current line.
    let mut dropped: Vec<usize> = Vec::new();
    let mut at = 0;
    while let Some(line) = lines.get(at) {
        dropped.retain(|depth| *depth < line.depth);
        let depth = line.depth - dropped.len();
        let has_children = lines.get(at + 1).is_some_and(|next| next.depth > line.depth);
        // Only these look inside, so that a deep page is not walked once for each level.
        let looks =
            has_children && (line.role() == "row" || is_control(line) || is_wrapper(line) || line.role() == "form");
        let end = if looks { at + subtree_end(&lines[at..lines.len().min(at + MAX_ROW_LINES + 1)], 0) } else { at + 1 };
        let inside = &lines[at + 1..end];
        let is_small = inside.len() < MAX_ROW_LINES;
        match one_line(line, inside).filter(|_| is_small && looks) {
            Some(text) => {
                lean.push(Line { depth, text });
                at = end;
                continue;
            }
            None if is_small && only_wraps(line, inside) => dropped.push(line.depth),
            None if is_separator(line) => {}
            // These hear the clicks on their controls, and are not themselves acted on.
            None if has_children
                && matches!(line.role(), "form" | "toolbar")
                && !line.text.contains("[scrollable]") =>
            {
                lean.push(Line { depth, text: line.without_refs() })
            }
            None => lean.push(Line { depth, text: line.text.clone() }),
        }
        at += 1;
    }
    lean
}

fn is_wrapper(line: &Line) -> bool {
    WRAPPERS.contains(&line.role())
}

fn is_control(line: &Line) -> bool {
    CONTROLS.contains(&line.role())
}

fn is_separator(line: &Line) -> bool {
    matches!(line.text.strip_prefix("text: "), Some("/" | "|" | "›" | "»" | "·" | "•"))
}

/// A clickable around one control is that control, and so is one that is named after the few in it.
fn only_wraps(line: &Line, inside: &[Line]) -> bool {
    let Some((child, below)) = inside.split_first().filter(|_| is_wrapper(line) || line.role() == "form") else {
        return false;
    };
    let is_only_child = below.iter().all(|other| other.depth > child.depth);
    let is_bare = line.text == format!("{}:", line.role());
    let is_named_after =
        line.name().zip(child.name()).is_some_and(|(own, first)| own.starts_with(first.trim_end_matches('"')));
    (is_only_child && (is_bare || (is_control(child) && says_no_more(line, child))))
        || (line.role() == "generic" && is_named_after && inside.iter().all(is_control))
}

/// Whether it has no state, and no name beyond the other's.
fn says_no_more(line: &Line, other: &Line) -> bool {
    let rest = line.without_refs();
    let rest = rest[line.role().len()..].trim_end_matches(':').trim_end_matches(" [needs force]").trim();
    rest.is_empty()
        || (rest.starts_with("[hint:") && other.name().is_some())
        || other.text.contains(rest.trim_matches('"'))
}

fn one_line(line: &Line, inside: &[Line]) -> Option<String> {
    let head = line.text.strip_suffix(':').unwrap_or(&line.text);
    if line.role() == "row" {
        return row(line, inside);
    }
    if is_closed_list(line, inside) {
        return Some(head.replacen(" [ref=", &format!(" {} [ref=", options(inside)), 1));
    }
    let repeats_value = |part: &Line| part.text.contains("[readonly]") && part.name() == line.name();
    let is_decoration = |part: &Line| repeats_value(part) || (!is_control(part) && says_no_more(part, line));
    (is_control(line) && inside.iter().all(is_decoration)).then(|| head.into())
}

fn is_closed_list(line: &Line, inside: &[Line]) -> bool {
    line.role() == "combobox"
        && inside.first().is_some_and(|first| first.role() == "option")
        && inside.iter().all(|option| option.refs().next().is_none())
}

fn options(inside: &[Line]) -> String {
    let names: Vec<_> =
        inside.iter().filter(|line| line.role() == "option").map(|line| line.name().unwrap_or("\"\"")).collect();
    let unlisted = inside.last().and_then(|line| line.text.strip_prefix("text: … ")?.split(' ').next()?.parse().ok());
    match names.len() + unlisted.unwrap_or(0) {
        ..=ALL_OPTIONS_UP_TO => format!("[options: {}]", names.join(", ")),
        count => format!("[{count} options: {}, …]", names[..FIRST_OPTIONS.min(names.len())].join(", ")),
    }
}

fn row(line: &Line, inside: &[Line]) -> Option<String> {
    if inside.iter().any(|line| matches!(line.role(), "row" | "iframe")) {
        return None;
    }
    let cells = inside.chunk_by(|_, next| next.depth > inside[0].depth).map(cell_text);
    let head = line.text.trim_end_matches(':');
    let head = line.name().map_or(head.into(), |name| head.replacen(&format!(" {name}"), "", 1));
    let text = format!("{head}: {}", cells.collect::<Vec<_>>().join(" | "));
    (text.len() <= MAX_ROW_BYTES).then(|| text.trim_end().into())
}

/// A cell keeps its own name and ref unless the controls in it say the same.
fn cell_text(cell: &[Line]) -> String {
    let mut parts =
        if CELLS.contains(&cell[0].role()) { [&cell[..1], &compact(&cell[1..])].concat() } else { compact(cell) };
    if cell[0].role() == "columnheader" {
        // Handles for resizing.
        parts.retain(|part| part.role() != "generic" || part.name().is_some());
    }
    let has_own_control = parts.iter().skip(1).any(|part| part.refs().next().is_some());
    let is_wrapping = has_own_control && CELLS.contains(&cell[0].role()) && cell[0].refs().next().is_some();
    let says_more = cell[0].name().is_some_and(|name| {
        parts.iter().skip(1).all(|part| part.name().is_none_or(|own| !name.contains(own.trim_matches('"'))))
    });
    let told = parts.iter().skip(usize::from(is_wrapping && !says_more)).map(cell_part).filter(|part| !part.is_empty());
    told.collect::<Vec<_>>().join(", ").replace('|', "\\|")
}

/// Text stands without its role. A list's options would stand in every row, and `select` tells them.
fn cell_part(line: &Line) -> String {
    let (role, text) = (line.role(), line.text.strip_suffix(':').unwrap_or(&line.text));
    if role == "combobox"
        && let Some((head, tail)) = text.rsplit_once(" [ref=")
        && let Some(at) = head.rfind(" [options: ").or(head.find(" options: ").and_then(|at| head[..at].rfind(" [")))
    {
        return format!("{} [ref={tail}", &head[..at]);
    }
    match CELLS.contains(&role) || role == "text" || (is_wrapper(line) && role != "img" && line.refs().next().is_none())
    {
        true => text[role.len()..].trim_start_matches(':').trim().into(),
        false => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::page::views::parsed;

    fn lean(snapshot: &str) -> String {
        compact(&parsed(snapshot)).iter().map(|line| line.shown(0)).collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn a_row_a_list_and_a_wrapped_control_take_one_line_each() {
        let whole = r#"- row [selected]:
  - cell: a | b
  - cell
  - cell:
    - combobox [ref=e1]: New
      - option "New" [selected]
- combobox "Tea" [ref=e2]: Sencha
  - option "Sencha" [selected]
  - option "Oolong"
- listitem [ref=e3]:
  - link "Home" [ref=e4]:
    - img "Home"
- generic [scrollable] [ref=e5]:
  - button "Go" [ref=e6]"#;
        let expected = r#"- row [selected]: a \| b |  | combobox [ref=e1]: New
- combobox "Tea" [options: "Sencha", "Oolong"] [ref=e2]: Sencha
- link "Home" [ref=e4]
- generic [scrollable] [ref=e5]:
  - button "Go" [ref=e6]"#;
        assert_eq!(lean(whole), expected);
    }

    proptest! {
        #![proptest_config(crate::base::json::seeded())]
        #[test]
        fn no_control_and_no_text_is_lost(steps in prop::collection::vec((0..3usize, 0..7usize), 0..60)) {
            let (mut lines, mut depth) = (Vec::new(), 0_usize);
            for (at, (up, kind)) in steps.into_iter().enumerate() {
                let text = ["row:", "cell:", "listitem:", "generic:", "text: <N>", "button \"<N>\" [ref=eN]", "paragraph: <N>"][kind];
                depth = depth.saturating_sub(up);
                lines.push(Line { depth, text: text.replace('N', &at.to_string()) });
                depth += usize::from(text.ends_with(':'));
            }
            let count = |lines: &[Line]| lines.iter().map(|line| line.text.matches('<').count() + line.refs().count()).sum::<usize>();
            prop_assert_eq!(count(&compact(&lines)), count(&lines));
        }
    }
}

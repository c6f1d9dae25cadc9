//! Walks every frame within reach and joins the results into one tree, kept as a flat list with depths.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::error::Result;
use crate::base::geometry::Rect;
use crate::driver::events::Frame;
use crate::driver::traits::Hidden;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::{Element, Handle};
use crate::page::terms::Pressable;

/// From this rank of `js/element/locate.js` on, only a part of an element's text fits.
const PARTIAL_MATCH: u32 = 3;

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub depth: usize,
    pub role: String,
    pub name: String,
    pub reference: Option<u64>,
    pub states: String,
    pub value: String,
    pub rect: Option<Rect>,
    pub needs_force: bool,
    /// How well it fits what was asked for, where it does. Lower is better.
    pub rank: Option<u32>,
}

/// Which elements the walk should point out.
pub enum Marks {
    None,
    Element(Element),
    Query(Value),
    /// None, and only what is neither covered nor cut off gets its box.
    InSight,
}

/// The `Row` of `js/element/walk.js`.
#[derive(Deserialize)]
struct Row(
    usize,
    String,
    String,
    u64,
    String,
    String,
    Option<[f64; 4]>,
    u32,
    #[serde(default)] String,
    #[serde(default)] bool,
);

#[derive(Deserialize)]
struct Walked {
    epoch: u32,
    rows: Vec<Row>,
    cut: bool,
}

/// From this frame down, or from the main one.
pub async fn walk_page(cx: &Context, root: Option<&Frame>, marks: &Marks, boxes: bool) -> Result<Vec<Node>> {
    cx.step("taking a snapshot");
    let mut frames = cx.frames_in_reach(None)?;
    if let Marks::Element(element) = marks {
        // First, so that a stale ref fails the call.
        frames.sort_by_key(|frame| frame.key != element.frame.key);
    }
    let walked = cx.in_frames(&frames, |frame| walk_frame(cx, frame, marks, boxes));
    let mut walked = walked.await?.into_iter().map(|(frame, walked)| (frame.key.clone(), (frame, walked))).collect();
    cx.page().look(|state| cx.page().memory.refs.lock().unwrap().prune(state));
    let mut nodes = Vec::new();
    graft(cx, &root.cloned().unwrap_or_else(|| cx.main_frame()).key, &mut walked, &Node::default(), &mut nodes);
    Ok(nodes)
}

async fn walk_frame(cx: &Context, frame: &Frame, marks: &Marks, boxes: bool) -> Result<Walked> {
    if let Some(walked) = cx.walked_ahead(frame).filter(|_| matches!(marks, Marks::None)) {
        return crate::base::json::decode(walked.get());
    }
    let mut args = json!({ "marked": [], "boxes": boxes });
    match marks {
        Marks::Element(element) if element.frame.key == frame.key => args["marked"] = json!([element.handle]),
        Marks::Query(query) => args["query"] = query.clone(),
        Marks::InSight => args["boxes"] = "inSight".into(),
        _ => {}
    }
    cx.link_children(frame).await?;
    // As a rule there is nothing new to reveal, so a walk that costs little goes along.
    let hopeful = async {
        let Marks::None = marks else { return Ok(None) };
        cx.js(frame, PageFn::WalkIfQuick, args.clone()).await
    };
    match tokio::try_join!(biased; cx.reveal(frame, Hidden::RootsAndListeners), hopeful)? {
        (false, Some(walked)) => Ok(walked),
        _ => cx.js(frame, PageFn::Walk, args).await,
    }
}

/// `under` gives the depth and the origin of the frame's rows.
fn graft(cx: &Context, key: &str, walked: &mut HashMap<String, (&Frame, Walked)>, under: &Node, nodes: &mut Vec<Node>) {
    let Some((frame, Walked { epoch, rows, cut, .. })) = walked.remove(key) else { return };
    let origin = under.rect.unwrap_or_default();
    for Row(depth, role, name, id, mut states, value, rect, marked, hint, presses) in rows {
        if !hint.is_empty() {
            states += &format!(" [hint: {}]", hint.replace(['[', ']'], ""));
        }
        let target = || Pressable {
            is_button_like: true,
            labels: vec![name.clone()],
            hints: vec![hint.clone()],
            ..Pressable::default()
        };
        let needs_force = presses && cx.guard().needs_force(&target());
        let reference = (id != 0).then(|| cx.page().memory.refs.lock().unwrap().number(frame, Handle { id, epoch }));
        let rect = rect.map(|[x, y, width, height]| Rect { x: origin.x + x, y: origin.y + y, width, height });
        let mut node = Node {
            depth: under.depth + depth,
            role,
            name,
            reference,
            states,
            value,
            rect,
            needs_force,
            rank: marked.checked_sub(1),
        };
        if node.role != "iframe" {
            nodes.push(node);
            continue;
        }
        let child = std::mem::take(&mut node.value);
        if !walked.contains_key(&child) {
            node.states += &why_not_walked(cx, &child);
        }
        let inside = Node { depth: node.depth + 1, rect, ..Node::default() };
        nodes.push(node);
        graft(cx, &child, walked, &inside, nodes);
    }
    if cut {
        let value = "(The page has more nodes than a snapshot can hold.)".into();
        nodes.push(Node { depth: under.depth, role: "text".into(), value, ..Node::default() });
    }
}

fn why_not_walked(cx: &Context, key: &str) -> String {
    cx.page().look(|state| match state.frame(key) {
        Some(frame) if frame.is_pdf_viewer() => " [PDF viewer]".into(),
        Some(frame) if cx.page().check_frame(state, frame).is_err() => {
            format!(" [not granted: {}]", cx.page().show(state, frame))
        }
        _ => " [not loaded]".into(),
    })
}

/// The index after the last descendant of the node at `at`.
pub fn subtree_end(nodes: &[Node], at: usize) -> usize {
    nodes[at + 1..].iter().position(|node| node.depth <= nodes[at].depth).map_or(nodes.len(), |count| at + 1 + count)
}

pub fn marked_subtree(mut nodes: Vec<Node>) -> Vec<Node> {
    let Some(at) = nodes.iter().position(|node| node.rank.is_some()) else { return Vec::new() };
    let (end, top) = (subtree_end(&nodes, at), nodes[at].depth);
    nodes.drain(at..end).map(|node| Node { depth: node.depth - top, ..node }).collect()
}

/// The best hits, in one group for each kind of match, so that an exact one is not lost among the partial ones.
pub fn marked_in_context(nodes: &[Node], limit: usize) -> Vec<Vec<Node>> {
    let mut ranks: Vec<_> = nodes.iter().filter_map(|node| node.rank).collect();
    ranks.sort_unstable();
    ranks.truncate(limit);
    let (whole, partial) = ranks.split_at(ranks.partition_point(|rank| *rank < PARTIAL_MATCH));
    [whole, partial].iter().map(|ranks| in_context(nodes, ranks)).collect()
}

/// The first hit of each of these ranks, under its ancestors and beside the rest of its row.
fn in_context(nodes: &[Node], ranks: &[u32]) -> Vec<Node> {
    const SMALL_GROUP: usize = 24;
    let mut keep = vec![false; nodes.len()];
    let mut path: Vec<usize> = Vec::new();
    let mut ranks = ranks.to_vec();
    for (at, node) in nodes.iter().enumerate() {
        path.retain(|outer| nodes[*outer].depth < node.depth);
        path.push(at);
        if let Some(nth) = ranks.iter().position(|rank| Some(*rank) == node.rank) {
            ranks.swap_remove(nth);
            path.iter().for_each(|outer| keep[*outer] = true);
            let row = path.iter().rfind(|outer| matches!(&*nodes[**outer].role, "row" | "listitem" | "paragraph"));
            let from = *row.filter(|row| subtree_end(nodes, **row) - **row <= SMALL_GROUP).unwrap_or(&at);
            keep[from..subtree_end(nodes, from).min(from + SMALL_GROUP)].fill(true);
        }
    }
    nodes.iter().zip(keep).filter(|(_, kept)| *kept).map(|(node, _)| node.clone()).collect()
}

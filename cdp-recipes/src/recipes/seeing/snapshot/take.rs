//! The page as a tree of roles, names and refs, whole or as what changed.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::error::{Code, Result};
use crate::base::geometry::Rect;
use crate::element::locate::{Purpose, Target, locate};
use crate::page::context::Context;
use crate::page::views::{Base, Line, Style, View};
use crate::recipes::seeing::snapshot::tree::{self, Marks, walk_page};
use crate::recipes::seeing::snapshot::{budget, diff, render};

const DEFAULT_MAX_TOKENS: usize = 4000;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Snapshot {
    #[serde(flatten)]
    pub target: Target,
    /// The whole, not only what changed since the last one
    pub full: bool,
    /// Only what can be clicked or typed into
    pub interactive: bool,
    /// With each element's x,y,width,height
    pub boxes: bool,
    /// The size of one part (4000; 0: no limit)
    pub max_tokens: Option<usize>,
    /// Where to go on: the last reply's cursor
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Find {
    /// Visible text, label or placeholder
    pub text: Option<String>,
    /// ARIA role
    pub role: Option<String>,
    /// Accessible name
    pub name: Option<String>,
    /// The most hits to show (20)
    #[schemars(range(min = 1, max = 500))]
    pub limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Taken {
    pub snapshot: String,
    pub incremental: bool,
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Hits {
    snapshot: String,
    count: usize,
    truncated: bool,
}

fn part(view: &mut View, lines: Arc<[Line]>, from: usize, max_tokens: usize) -> Taken {
    let (mut snapshot, next) = budget::take(&lines, from, max_tokens);
    let cursor = next.map(|next| {
        let serial = view
            .paged
            .as_ref()
            .filter(|(_, paged)| Arc::ptr_eq(paged, &lines))
            .map_or(view.used, |(serial, _)| *serial);
        let cursor = format!("{serial}-{next}");
        snapshot += &format!("\n(cut: {} more lines. Go on with cursor {cursor}, or use find.)", lines.len() - next);
        view.paged = Some((serial, lines.clone()));
        cursor
    });
    if snapshot.is_empty() {
        snapshot = "(empty page)".into();
    }
    Taken { snapshot, incremental: false, truncated: cursor.is_some(), cursor }
}

fn with_view<T>(cx: &Context, work: impl FnOnce(&mut View) -> T) -> T {
    work(cx.page().memory.views.lock().unwrap().of(cx.reader()))
}

pub async fn snapshot(cx: &Context, request: Snapshot) -> Result<Taken> {
    let max_tokens = request.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    let style = Style { interactive: request.interactive, boxes: request.boxes };
    if let Some(cursor) = &request.cursor {
        return with_view(cx, |view| {
            let (serial, from) = cursor
                .split_once('-')
                .and_then(|(serial, from)| Some((serial.parse::<u64>().ok()?, from.parse::<usize>().ok()?)))?;
            let (_, lines) = view.paged.clone().filter(|(paged, lines)| *paged == serial && from < lines.len())?;
            Some(part(view, lines, from, max_tokens))
        })
        .ok_or_else(|| {
            Code::InvalidRequest
                .error("That cursor is not from the latest snapshot.")
                .with_hint("Take a snapshot with `full`.")
        });
    }
    if request.target.is_given() || request.target.frame_id.is_some_and(|id| id > 0) {
        let nodes = match request.target.is_given() {
            true => tree::marked_subtree(
                walk_page(cx, None, &Marks::Element(locate(cx, &request.target).await?), style.boxes).await?,
            ),
            false => {
                walk_page(cx, cx.frames_in_reach(request.target.frame_id)?.first(), &Marks::None, style.boxes).await?
            }
        };
        return Ok(with_view(cx, |view| part(view, render::lines(&nodes, style).into(), 0, max_tokens)));
    }
    page_snapshot(cx, style, max_tokens, request.full).await
}

async fn page_snapshot(cx: &Context, style: Style, max_tokens: usize, full: bool) -> Result<Taken> {
    let (document, nodes) = cx
        .across_navigation(async || {
            Ok((cx.main_frame().document, walk_page(cx, None, &Marks::None, style.boxes).await?))
        })
        .await?;
    let lines: Arc<[Line]> = render::lines(&nodes, style).into();
    let base = with_view(cx, |view| {
        view.base.replace(Base { document: document.clone(), style, max_tokens, lines: lines.clone() })
    });
    let comparable =
        base.filter(|base| !full && base.document == document && base.style == style && base.max_tokens == max_tokens);
    let changes = comparable.and_then(|base| diff::changes(&base.lines, &lines));
    Ok(match changes.filter(|changes| max_tokens == 0 || budget::tokens(changes) <= max_tokens) {
        Some(snapshot) => Taken { snapshot, incremental: true, truncated: false, cursor: None },
        None => with_view(cx, |view| part(view, lines, 0, max_tokens)),
    })
}

/// What changed since the reader's last snapshot, where they hold one.
pub async fn changes(cx: &Context) -> Result<Option<String>> {
    let Some(base) = with_view(cx, |view| view.base.clone()) else { return Ok(None) };
    Ok(Some(page_snapshot(cx, base.style, base.max_tokens, false).await?.snapshot))
}

pub async fn find(cx: &Context, find: Find) -> Result<Hits> {
    let target = Target { text: find.text, role: find.role, name: find.name, ..Target::default() };
    if !target.is_given() {
        return Err(Code::MissingClickTarget
            .error("There is nothing to find.")
            .with_hint("Pass text, or role and name."));
    }
    let marks = Marks::Query(target.query(Purpose::Any)?);
    let nodes = cx.across_navigation(|| walk_page(cx, None, &marks, false)).await?;
    let (count, limit) = (nodes.iter().filter(|node| node.rank.is_some()).count(), find.limit.unwrap_or(20));
    let groups = tree::marked_in_context(&nodes, limit);
    let lines: Vec<_> = groups.iter().flat_map(|group| render::lines(group, Style::default())).collect();
    let (mut snapshot, rest) = budget::take(&lines, 0, 4 * DEFAULT_MAX_TOKENS);
    if count == 0 {
        snapshot = format!("(nothing matches {})", target.describe());
    } else if count > limit {
        snapshot += &format!("\n(the first {limit} hits; narrow the search or raise limit)");
    }
    Ok(Hits { snapshot, count, truncated: count > limit || rest.is_some() })
}

/// Each ref that is in sight, with its place in the viewport.
pub async fn ref_boxes(cx: &Context) -> Result<Vec<(u64, Rect)>> {
    let nodes = walk_page(cx, None, &Marks::InSight, true).await?;
    Ok(nodes.into_iter().filter_map(|node| node.reference.zip(node.rect)).collect())
}

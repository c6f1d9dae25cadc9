//! The page as a tree of roles, names and refs, whole or as what changed.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::base::error::{Code, Result};
use crate::base::geometry::Rect;
use crate::base::json::is_zero;
use crate::element::locate::{Purpose, Target, locate};
use crate::page::context::Context;
use crate::page::views::{Base, Line, Style, View};
use crate::recipes::seeing::snapshot::compact::compact;
use crate::recipes::seeing::snapshot::outline::{Outline, outline};
use crate::recipes::seeing::snapshot::tree::{self, Marks, walk_page};
use crate::recipes::seeing::snapshot::{budget, diff, landmarks, render};

const DEFAULT_MAX_TOKENS: usize = 4000;
const CATCH_UP_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Snapshot {
    #[serde(flatten)]
    pub target: Target,
    /// All of it, one node a line
    pub full: bool,
    /// The lean form of the whole page, and not only what changed since the last one
    pub whole: bool,
    /// Only what can be clicked or typed into
    pub interactive: bool,
    /// With each element's x,y,width,height
    pub boxes: bool,
    /// The size of one part (4000; 0: no limit)
    pub max_tokens: Option<usize>,
    /// Where to go on: the last reply's cursor
    pub cursor: Option<String>,
    /// Keep the text that no person could see
    pub include_hidden: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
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
    /// Keep the text that no person could see
    pub include_hidden: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Taken {
    pub snapshot: String,
    pub incremental: bool,
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    /// Of the text that no person could see, which was left out.
    #[serde(skip_serializing_if = "is_zero")]
    hidden_chars: u64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hits {
    snapshot: String,
    count: usize,
    truncated: bool,
    /// Of the text that no person could see, which was left out.
    #[serde(skip_serializing_if = "is_zero")]
    hidden_chars: u64,
}

/// Keeps the lines for the next part, and gives the cursor of the one at `next`.
fn cursor_at(view: &mut View, lines: &Arc<[Line]>, next: usize) -> String {
    let serial =
        view.paged.as_ref().filter(|(_, paged)| Arc::ptr_eq(paged, lines)).map_or(view.used, |(serial, _)| *serial);
    view.paged = Some((serial, lines.clone()));
    format!("{serial}-{next}")
}

fn taken(mut snapshot: String, cursor: Option<String>, cut_lines: usize) -> Taken {
    if let Some(cursor) = cursor.as_ref().filter(|_| cut_lines > 0) {
        snapshot += &format!("\n(cut: {cut_lines} more lines. Go on with cursor {cursor}, or use find.)");
    }
    if snapshot.is_empty() {
        snapshot = "(empty page)".into();
    }
    Taken { snapshot, incremental: false, truncated: cursor.is_some(), cursor, hidden_chars: 0 }
}

/// Also gives the lines that are left.
fn part<'a>(view: &mut View, lines: &'a Arc<[Line]>, from: usize, max_tokens: usize) -> (Taken, &'a [Line]) {
    let (snapshot, next) = budget::take(lines, from, max_tokens);
    let rest = &lines[next.unwrap_or(lines.len())..];
    (taken(snapshot, next.map(|next| cursor_at(view, lines, next)), rest.len()), rest)
}

fn with_view<T>(cx: &Context, work: impl FnOnce(&mut View) -> T) -> T {
    work(cx.page().memory.views.lock().unwrap().of(cx.reader()))
}

pub async fn snapshot(cx: &Context, request: Snapshot) -> Result<Taken> {
    cx.include_hidden(request.include_hidden);
    take(cx, request).await.map(|taken| Taken { hidden_chars: cx.hidden_chars(), ..taken })
}

async fn take(cx: &Context, request: Snapshot) -> Result<Taken> {
    let max_tokens = request.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    let style = Style { interactive: request.interactive, boxes: request.boxes };
    if let Some(cursor) = &request.cursor {
        return with_view(cx, |view| {
            let (serial, from) = cursor
                .split_once('-')
                .and_then(|(serial, from)| Some((serial.parse::<u64>().ok()?, from.parse::<usize>().ok()?)))?;
            let (_, lines) = view.paged.clone().filter(|(paged, lines)| *paged == serial && from < lines.len())?;
            Some(part(view, &lines, from, max_tokens).0)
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
        let lines = render::lines(&nodes, style);
        let lines = if request.full { lines } else { compact(&lines) }.into();
        return Ok(with_view(cx, |view| part(view, &lines, 0, max_tokens).0));
    }
    let form = if request.full {
        Form::Full
    } else if request.whole {
        Form::Whole
    } else {
        Form::SinceSeen
    };
    page_snapshot(cx, style, max_tokens, form).await
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Full,
    Whole,
    /// What has changed since the reader last knew the whole page.
    SinceSeen,
    /// What has changed since the last walk, which the reader may not have been shown.
    SinceBase,
}

/// Walks the page, and takes the reader's last walk out of its view.
async fn next_base(cx: &Context, style: Style, max_tokens: usize) -> Result<(Base, Option<Base>)> {
    let walk = async || Ok((cx.main_frame().document, walk_page(cx, None, &Marks::None, style.boxes).await?));
    let (document, nodes) = cx.across_navigation(walk).await?;
    let lines = render::lines(&nodes, style).into();
    Ok((
        Base { document, style, max_tokens, lines, unseen: None, is_behind: false },
        with_view(cx, |view| view.base.take()),
    ))
}

/// Before a base is replaced by one that is not told as its changes.
fn remember_landmarks(cx: &Context, view: &mut View, old: Option<&Base>) {
    let origin =
        url::Url::parse(&cx.page().shown_url()).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    if view.landmarks.0 != origin {
        view.landmarks = (origin, Vec::new());
    } else if let Some(Base { lines, unseen: Some(unseen), .. }) = old {
        landmarks::remember(&mut view.landmarks.1, &compact(lines), unseen);
    }
}

async fn page_snapshot(cx: &Context, style: Style, max_tokens: usize, form: Form) -> Result<Taken> {
    let (mut base, old) = next_base(cx, style, max_tokens).await?;
    let is_same_page = old.as_ref().is_some_and(|old| old.document == base.document);
    let comparable = old.as_ref().filter(|old| is_same_page && (old.style, old.max_tokens) == (style, max_tokens));
    let comparable =
        comparable.filter(|old| form == Form::SinceBase || (form == Form::SinceSeen && old.unseen.is_some()));
    let changes = comparable.and_then(|old| match old.lines == base.lines {
        true => Some(diff::UNCHANGED.into()),
        false => diff::changes(&compact(&old.lines), &compact(&base.lines)),
    });
    let mut views = cx.page().memory.views.lock().unwrap();
    let view = views.of(cx.reader());
    let taken = match changes.filter(|changes| max_tokens == 0 || budget::tokens(changes) <= max_tokens) {
        Some(snapshot) => {
            base.unseen = old.and_then(|old| old.unseen);
            Taken { snapshot, incremental: true, truncated: false, cursor: None, hidden_chars: 0 }
        }
        None if form == Form::Full => {
            remember_landmarks(cx, view, old.as_ref().filter(|_| !is_same_page));
            let (taken, rest) = part(view, &base.lines, 0, max_tokens);
            base.unseen = Some(refs_in(rest));
            taken
        }
        None => {
            remember_landmarks(cx, view, old.as_ref());
            lean(cx, view, &mut base, form != Form::Whole || !is_same_page)
        }
    };
    view.base = Some(base);
    Ok(taken)
}

fn refs_in(lines: &[Line]) -> Arc<HashSet<u64>> {
    Arc::new(lines.iter().flat_map(Line::refs).collect())
}

fn lean(cx: &Context, view: &mut View, base: &mut Base, folds_landmarks: bool) -> Taken {
    let known = if folds_landmarks { &view.landmarks.1[..] } else { &[] };
    let (lines, inherited) = landmarks::fold(known, &compact(&base.lines));
    if !inherited.is_empty() {
        let mut refs = cx.page().memory.refs.lock().unwrap();
        inherited.iter().for_each(|(new, old)| refs.inherit(*new, *old));
        let renamed =
            |line: &Line| Line { text: line.with_refs(|new| Some(*inherited.get(&new).unwrap_or(&new))), ..*line };
        base.lines = base.lines.iter().map(renamed).collect();
    }
    let Outline { shown, rest, is_cut } = outline(&lines, base.max_tokens);
    base.unseen = Some(refs_in(&rest));
    let (cut_lines, rest) = (if is_cut { rest.len() } else { 0 }, Arc::from(rest));
    let snapshot = shown.iter().map(|line| budget::fitted(line, base.max_tokens)).collect::<Vec<_>>().join("\n");
    taken(
        snapshot,
        Some(rest).filter(|rest: &Arc<[Line]>| !rest.is_empty()).map(|rest| cursor_at(view, &rest, 0)),
        cut_lines,
    )
}

/// What the call has changed, where the reader holds a snapshot.
pub async fn changes(cx: &Context) -> Result<Option<String>> {
    let Some(base) = with_view(cx, |view| view.base.clone()) else { return Ok(None) };
    Ok(Some(page_snapshot(cx, base.style, base.max_tokens, Form::SinceBase).await?.snapshot))
}

/// For a call that acts, and whose reader wants no `changes`.
pub fn skip_changes(cx: &Context) {
    with_view(cx, |view| view.base.iter_mut().for_each(|base| base.is_behind = true));
}

/// Takes in what such calls have changed, and tells nobody. The reader's next `snapshot` is then whole.
pub async fn catch_up(cx: &Context) {
    let Some(base) = with_view(cx, |view| view.base.clone().filter(|base| base.is_behind)) else { return };
    // The call may be the one that leaves a page that hangs, and must not wait long for this.
    let Ok(Ok((mut now, _))) = timeout(CATCH_UP_TIME, next_base(cx, base.style, base.max_tokens)).await else { return };
    with_view(cx, |view| {
        match now.lines == base.lines {
            true => now.unseen = base.unseen,
            false => remember_landmarks(cx, view, Some(&base)),
        }
        view.base = Some(now);
    });
}

pub async fn find(cx: &Context, find: Find) -> Result<Hits> {
    let target = Target { text: find.text, role: find.role, name: find.name, ..Target::default() };
    if !target.is_given() {
        return Err(Code::MissingClickTarget
            .error("There is nothing to find.")
            .with_hint("Pass text, or role and name."));
    }
    cx.include_hidden(find.include_hidden);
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
    Ok(Hits { snapshot, count, truncated: count > limit || rest.is_some(), hidden_chars: cx.hidden_chars() })
}

/// Each ref that is in sight, with its place in the viewport.
pub async fn ref_boxes(cx: &Context) -> Result<Vec<(u64, Rect)>> {
    let nodes = walk_page(cx, None, &Marks::InSight, true).await?;
    Ok(nodes.into_iter().filter_map(|node| node.reference.zip(node.rect)).collect())
}

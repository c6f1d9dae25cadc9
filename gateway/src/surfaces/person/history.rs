//! The audit log as the dashboard shows it: in runs, each a stretch of one agent's work.

use std::collections::{BTreeSet, HashMap};

use cdp_recipes::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::history::{Filter, History, Line};
use crate::state::gateway::Gateway;

/// An agent that is silent for longer has begun another run.
const RUN_GAP_MS: u64 = 120_000;
const MAX_STEPS: usize = 300;
const MAX_RUNS: usize = 1000;
/// Every time zone's day begins at one of these.
const QUARTER_HOUR_MS: u64 = 900_000;

#[derive(Deserialize)]
pub struct Query {
    #[serde(flatten)]
    filter: Filter,
    /// Of runs, the latest.
    limit: usize,
}

/// Each step is one line, or raw CDP commands in a row.
struct Run<'a> {
    steps: Vec<Vec<&'a Line<'a>>>,
    ended: u64,
}

fn runs<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> Vec<Run<'a>> {
    let (mut runs, mut latest) = (Vec::<Run>::new(), HashMap::new());
    for line in lines {
        let goes_on = |at: &usize| line.began <= runs[*at].ended + RUN_GAP_MS && runs[*at].steps.len() < MAX_STEPS;
        let at = latest.get(line.actor().0).copied().filter(goes_on).unwrap_or(runs.len());
        if at == runs.len() {
            latest.insert(line.actor().0, at);
            runs.push(Run { steps: Vec::new(), ended: 0 });
        }
        let run = &mut runs[at];
        run.ended = run.ended.max(line.began.saturating_add(line.ms));
        match run.steps.last_mut() {
            Some(chatter) if chatter[0].action == "cdp" && line.action == "cdp" => chatter.push(line),
            _ => run.steps.push(vec![line]),
        }
    }
    runs
}

fn step(lines: &[&Line]) -> Value {
    let mut told: Value = serde_json::from_str(lines[0].json).unwrap_or_default();
    if lines.len() > 1 {
        told["site"] = lines.iter().map(|line| &*line.site).find(|site| !site.is_empty()).into();
        (told["count"], told["failed"]) = (lines.len().into(), lines.iter().filter(|line| !line.ok).count().into());
    }
    told
}

fn sites<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> BTreeSet<&'a str> {
    lines.map(|line| &*line.site).filter(|site| !site.is_empty() && !site.contains("about:")).collect()
}

/// It blocks, as it reads up to 20 MB.
pub fn history(gateway: &Gateway, Query { filter, limit }: Query) -> Result<Value> {
    let text = History::read(&gateway.home)?;
    let (mut lines, skipped) = text.lines();
    lines.sort_by_key(|line| line.began);
    let mut quarters: Vec<_> = lines.iter().map(|line| line.began / QUARTER_HOUR_MS * QUARTER_HOUR_MS).collect();
    quarters.dedup();
    let of_the_day = lines.iter().filter(|line| filter.fits_time(line));
    let mut runs = runs(of_the_day.clone().filter(|line| filter.fits(line)));
    runs.sort_by_key(|run| std::cmp::Reverse(run.steps[0][0].began));
    let run = |run: &Run| {
        let (first, lines) = (run.steps[0][0], run.steps.iter().flatten().copied());
        let tabs: BTreeSet<_> = lines.clone().filter_map(|line| line.tab_id).collect();
        json!({
            "agent": first.actor().0,
            "name": first.actor().1,
            "began": first.began,
            "ended": run.ended,
            "failed": lines.clone().filter(|line| !line.ok).count(),
            "sites": sites(lines),
            "recorded": tabs.into_iter().filter(|id| gateway.tabs.recording(*id).is_some()).collect::<Vec<_>>(),
            "steps": run.steps.iter().map(|lines| step(lines)).collect::<Vec<_>>(),
        })
    };
    let (shown, pictures) = (runs.iter().take(limit.min(MAX_RUNS)), gateway.pictures.files());
    Ok(json!({
        "omitted": runs.len() - shown.len(),
        "runs": shown.map(run).collect::<Vec<_>>(),
        "agents": of_the_day.clone().map(|line| line.actor().1).collect::<BTreeSet<_>>(),
        "sites": sites(of_the_day),
        "times": quarters,
        "skipped": skipped,
        "pictures": pictures.iter().filter_map(|(path, _)| path.file_name()?.to_str()).collect::<Vec<_>>(),
        "pictureBytes": pictures.iter().map(|(_, size)| size).sum::<u64>(),
    }))
}

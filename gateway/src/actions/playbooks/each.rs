//! A playbook over rows. Each row is in the ledger before it begins, so that a run can be resumed after any end.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use cdp_recipes::{Code, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};

use crate::actions::playbooks::replay::{Replay, ledger_of};
use crate::actions::steps::MAX_RESULT_BYTES;
use crate::base::json::{json_size, merge, plain};
use crate::base::reply;
use crate::base::rows::format::Format;
use crate::base::rows::read::{self, refused};
use crate::base::rows::write::RowFile;
use crate::pipeline::dispatcher::Dispatcher;
use crate::pipeline::work::Work;
use crate::state::ledger::{Ledger, digest};
use crate::state::playbooks::format::Playbook;

const MAX_ROWS: usize = 100_000;
const CSV_COLUMNS: &[&str] = &["row", "ok", "error", "message", "mayHaveSent", "value", "results", "url", "key"];
/// No row begins with less of the call's time left than this many of the slowest so far.
const ROWS_IN_RESERVE: u32 = 2;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Each {
    /// Run it for each row: the path of a CSV, JSON or JSON Lines file, or a list of objects. Columns name parameters
    #[schemars(with = "Option<String>")]
    each: Option<Value>,
    /// Go on after a row fails
    continue_on_error: bool,
    /// Leave out the rows that an earlier run has done, or may have done
    resume: bool,
    /// Wait this long between rows
    #[schemars(range(max = 3_600_000))]
    delay_ms: u64,
    /// Write each row's result to this file, and not into the reply
    out: Option<String>,
}

impl Each {
    pub fn is_given(&self) -> Result<bool> {
        match self.each {
            None if self.resume || self.continue_on_error || self.delay_ms > 0 || self.out.is_some() => {
                Err(Code::InvalidRequest.error("resume, continueOnError, delayMs and out go with `each`."))
            }
            _ => Ok(self.each.is_some()),
        }
    }
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rows {
    /// Each has `row` (from 1) and `ok`; then `results` or `value`, or `error` and `message`. `earlier` marks an earlier run's.
    rows: Vec<Value>,
    /// How many were not begun.
    remaining: usize,
    /// Those that name no parameter.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    ignored_columns: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
}

struct Row {
    /// From its cells, so that the file may be sorted, mended or added to before a resume.
    key: String,
    cells: Map<String, Value>,
}

/// A secret is left out, since a hash of it could be guessed at.
fn hash_of(playbook: &Playbook, cells: &Map<String, Value>) -> String {
    let given = cells.iter().filter(|(_, cell)| !cell.is_null());
    let named = given.filter_map(|(column, cell)| Some((playbook.param_for(column)?, plain(cell))));
    let telling: BTreeMap<_, _> = named.filter(|(name, _)| !playbook.params[*name].secret).collect();
    digest(&json!(telling).to_string())[..16].into()
}

async fn rows_of(work: &Work, playbook: &Playbook, each: Value, out: Option<&Path>) -> Result<Vec<read::Row>> {
    let Value::String(named) = each else { return read::of_list(each) };
    let path = work.input_file(&named).await?;
    if out == Some(&path) {
        return Err(refused("`out` would replace the file of rows."));
    }
    read::of_file(&path, &|column| playbook.param_for(column).is_some())
}

pub async fn run(
    dispatcher: Dispatcher,
    work: &Arc<Work>,
    playbook: &Playbook,
    shared: Map<String, Value>,
    mut each: Each,
) -> Result<Rows> {
    let (mut told, given) = (Rows::default(), each.each.take().unwrap_or_default());
    let (out, ledger) = (each.out.as_deref().map(Path::new), ledger_of(work, playbook));
    let mut runner = Runner { dispatcher, work, playbook, shared, ledger, each: &each, tab: None, slowest: None };
    let rows = runner.checked(rows_of(work, playbook, given, out).await?, &mut told.ignored_columns).await?;
    let format = out.and_then(Format::of).unwrap_or(Format::Jsonl);
    let mut file = out.map(|out| RowFile::begin(&work.gateway.home, out, format)).transpose()?;
    if !each.resume {
        // Else a resume of this run would take an older run's rows for its own.
        let keys: Vec<_> = rows.iter().map(|row| row.key.clone()).collect();
        runner.ledger.on_disk(move |ledger| keys.iter().try_for_each(|key| ledger.forget(key).map(drop))).await?;
    }

    let (count, mut room, mut failure) = (rows.len(), MAX_RESULT_BYTES, None::<Error>);
    for (row, nth) in rows.into_iter().zip(1..) {
        // A step that saves a file takes the caller's progress over, so each row takes it back.
        let progress = work.transfer();
        progress.count_rows(nth - 1, count as u64);
        let mut entry = json!({ "row": nth });
        let (outcome, goes_on) = match runner.run(&row).await {
            Ok(outcome) => outcome,
            Err(error) => {
                failure = Some(error);
                break;
            }
        };
        match outcome {
            Ok(result) => merge(&mut entry, result),
            Err(error) => {
                let own = json!({ "ok": false, "error": error.name(), "message": error.message, "key": row.key });
                merge(&mut entry, own);
                let details = error.details().iter().filter(|(key, _)| !["snapshot", "tabId"].contains(&key.as_str()));
                merge(&mut entry, Map::from_iter(details.map(|(key, value)| (key.clone(), value.clone()))).into());
                let mut whole = error.with("row", nth);
                whole.message = format!("Row {nth}: {}", whole.message);
                failure = if goes_on { failure.or(Some(whole)) } else { Some(whole) };
            }
        }
        file.iter_mut().try_for_each(|file| file.push(&entry))?;
        room = room.saturating_sub(json_size(&entry));
        if let Some(fields) = entry.as_object_mut().filter(|_| file.is_some() || room == 0) {
            fields.retain(|key, _| {
                ["row", "ok", "earlier", "error", "message", "key", "mayHaveSent"].contains(&key.as_str())
            });
        }
        told.rows.push(entry);
        if !goes_on {
            break;
        }
    }

    told.remaining = count - told.rows.len();
    if let Some(file) = file {
        told.path = Some(file.keep(CSV_COLUMNS.iter().map(|name| (*name).into()).collect(), |row| row).await?);
    }
    let Some(error) = failure else { return Ok(told) };
    let mut body = reply::failure(&error);
    body.as_object_mut().into_iter().for_each(|fields| fields.retain(|key, _| !["results", "log"].contains(&&**key)));
    merge(&mut body, json!(told));
    Err(reply::error_of(&body))
}

struct Runner<'a> {
    dispatcher: Dispatcher,
    work: &'a Arc<Work>,
    playbook: &'a Playbook,
    /// The values for every row.
    shared: Map<String, Value>,
    ledger: Ledger,
    each: &'a Each,
    /// The one that the first row opened.
    tab: Option<u64>,
    /// None before the first row has run.
    slowest: Option<Duration>,
}

impl<'a> Runner<'a> {
    fn prepare(&self, cells: &Map<String, Value>, ignored: &mut BTreeSet<String>) -> Result<Replay<'a>> {
        let values = self.playbook.values_of_row(cells.clone(), &self.shared, ignored)?;
        Replay::prepare(self.dispatcher, self.work, self.playbook, values, self.tab)
    }

    /// Fails unless every row passes the checks of a run.
    async fn checked(&self, rows: Vec<read::Row>, ignored: &mut BTreeSet<String>) -> Result<Vec<Row>> {
        if !(1..=MAX_ROWS).contains(&rows.len()) {
            return Err(refused(format!("There are {} rows, and a run takes 1 to {MAX_ROWS}.", rows.len())));
        }
        let (mut checked, mut twins) = (Vec::new(), HashMap::<String, usize>::new());
        for read::Row { place, cells } in rows {
            let at_place = |error: Error| refused(format!("{place}: {}", error.message)).with_code(error.code);
            self.prepare(&cells, ignored).map_err(at_place)?;
            let hash = hash_of(self.playbook, &cells);
            let nth = twins.entry(hash.clone()).and_modify(|nth| *nth += 1).or_insert(1);
            checked.push(Row { key: format!("row-{hash}-{nth}"), cells });
            // A long file must not hold up other agents, nor outlast the deadline.
            tokio::task::yield_now().await;
        }
        Ok(checked)
    }

    /// The row's outcome, and whether the next may follow. An error means that it was not begun.
    async fn run(&mut self, row: &Row) -> Result<(Result<Value>, bool)> {
        let key = row.key.clone();
        let mut earlier = self.ledger.on_disk(move |ledger| Ok(ledger.entry(&key))).await?;
        if earlier.is_none() {
            self.pace().await?;
            let key = row.key.clone();
            earlier = self.ledger.on_disk(move |ledger| ledger.begin(&key)).await?;
        }
        match earlier {
            Some(entry) if entry.done => {
                let mut result = json!({ "ok": true, "earlier": true });
                merge(&mut result, entry.result.unwrap_or_default());
                Ok((Ok(result), true))
            }
            Some(_) => {
                let message = "An earlier run began this row, and may have sent it. It was not run again.";
                Ok((Err(Code::OutcomeUnknown.error(message)), true))
            }
            None => self.replay(row).await,
        }
    }

    async fn pace(&self) -> Result<()> {
        let Some(slowest) = self.slowest else { return Ok(()) };
        let delay = Duration::from_millis(self.each.delay_ms);
        if Instant::now() + delay + slowest * ROWS_IN_RESERVE > self.work.deadline {
            let error = Code::Timeout.error("The time left is too short for another row.");
            return Err(error.with_hint("Go on with `resume`."));
        }
        sleep(delay).await;
        Ok(())
    }

    async fn replay(&mut self, row: &Row) -> Result<(Result<Value>, bool)> {
        let (began, key) = (Instant::now(), row.key.clone());
        let replay = self.prepare(&row.cells, &mut BTreeSet::new())?;
        let outcome = replay.run().await;
        self.tab = replay.sequence.first_opened().or(self.tab);
        let error = match outcome {
            Ok(replayed) => {
                self.slowest = self.slowest.max(Some(began.elapsed()));
                let mut result = json!({ "ok": true });
                merge(&mut result, json!(replayed));
                let kept = result.clone();
                // The row has happened. Where that cannot be noted, a resume will call it unknown.
                let _ = self.ledger.on_disk(move |ledger| ledger.end(&key, Some(kept))).await;
                return Ok((Ok(result), true));
            }
            Err(error) => error,
        };
        self.slowest.get_or_insert_default();
        let is_unsent = replay.sequence.has_sent_nothing_since(0);
        if is_unsent {
            let _ = self.ledger.on_disk(move |ledger| ledger.forget(&key)).await;
        }
        let error = error.with("mayHaveSent", !is_unsent);
        Ok(match self.each.continue_on_error {
            true => (Err(error), true),
            false => (Err(replay.with_snapshot(error).await), false),
        })
    }
}

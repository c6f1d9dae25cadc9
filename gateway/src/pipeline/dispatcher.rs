//! Finds actions by name, runs one as a step of another, and words their replies.
//!
//! The list of actions stands above the actions in it. One that runs or lists others, such as `batch`, is handed
//! this when it is declared, and so never imports that list.

use cdp_recipes::{Code, Result};
use serde_json::Value;
use tokio::time::Instant;

use crate::base::json::plain;
use crate::base::reply;
use crate::pipeline::declaration::Action;
use crate::pipeline::run::run_within;
use crate::pipeline::text::{each, followed, lines};
use crate::pipeline::validate;
use crate::pipeline::work::Work;

#[derive(Clone, Copy)]
pub struct Dispatcher(pub fn() -> &'static [Action]);

impl Dispatcher {
    pub fn actions(self) -> &'static [Action] {
        self.0()
    }

    pub fn named(self, name: &str) -> Result<&'static Action> {
        self.actions().iter().find(|action| action.name == name).ok_or_else(|| {
            let nearest = validate::nearest(name, self.actions().iter().map(|action| action.name)).unwrap_or_default();
            Code::UnknownAction.error(format!("There is no action {name:.64}. Did you mean {nearest}?"))
        })
    }

    /// A step passes the whole pipeline as the same caller, within the outer call's deadline. Gives its reply's body.
    pub async fn run_step(self, outer: &Work, action: &Action, request: Value) -> Value {
        if outer.deadline <= Instant::now() {
            return reply::failure(&Code::Timeout.error("The time ran out before this step."));
        }
        outer.progress.step("running a step");
        run_within(Some(outer), &outer.gateway, &outer.caller, action, request).await
    }

    pub fn reply_text(self, action: &Action, body: &Value) -> String {
        if body["ok"] != true {
            return self.failure_text(body);
        }
        let data = if action.flat { body } else { &body["data"] };
        lines([(action.text)(data)].into_iter().chain(followed(data)))
    }

    pub fn failure_text(self, body: &Value) -> String {
        let mut told = vec![format!("{}: {}", plain(&body["error"]), plain(&body["message"]))];
        let details = ["options", "candidates", "delivered", "roots"].into_iter().filter(|key| body.get(key).is_some());
        told.extend(details.map(|key| format!("{key}: {}", plain(&body[key]))));
        told.push(format!("hint: {}", plain(&body["hint"])));
        if body.get("blockedWrites").is_some() {
            told.extend(followed(body));
        }
        if body.get("results").is_some() {
            told.push(self.steps_text(body));
        }
        told.push(each(&body["log"], plain));
        told.extend(body.get("rows").map(|_| self.rows_text(body)));
        told.extend(body["snapshot"].as_str().map(str::to_owned));
        lines(told)
    }

    /// A row that went well and found nothing needs no line.
    pub fn rows_text(self, data: &Value) -> String {
        let count = |key: &str| data["rows"].as_array().into_iter().flatten().filter(|row| row[key] == true).count();
        let all = data["rows"].as_array().map_or(0, Vec::len);
        let others = [(count("earlier"), "by an earlier run"), (all - count("ok"), "failed or unknown")];
        let others = others.into_iter().chain([(data["remaining"].as_u64().unwrap_or(0) as usize, "not begun")]);
        let others = others.filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
        let rows = each(&data["rows"], |row| {
            let told = match row.get("error") {
                Some(code) if row["mayHaveSent"] == false => {
                    format!("{}, not sent: {}", plain(code), plain(&row["message"]))
                }
                Some(code) => format!("{}: {} (key {})", plain(code), plain(&row["message"]), plain(&row["key"])),
                None => lines([
                    self.steps_text(row),
                    each(&row["warnings"], plain),
                    row.get("value").filter(|value| !value.is_null()).map(plain).unwrap_or_default(),
                ]),
            };
            if told.is_empty() { told } else { format!("row {}: {told}", row["row"]) }
        });
        lines([
            format!("{} rows done{}", count("ok"), others.collect::<String>()),
            data.get("ignoredColumns")
                .map(|names| format!("(no parameter for the columns {names})"))
                .unwrap_or_default(),
            rows,
            data.get("path").map(plain).unwrap_or_default(),
        ])
    }

    pub fn steps_text(self, body: &Value) -> String {
        each(&body["results"], |step| {
            let text = match self.named(&plain(&step["action"])) {
                Ok(action) if action.flat && step["ok"] == true => (action.text)(&step["data"]),
                Ok(action) => self.reply_text(action, step),
                Err(_) => self.failure_text(step),
            };
            format!("[{} {}] {text}", step["step"], plain(step.get("as").unwrap_or(&step["action"])))
        })
    }
}

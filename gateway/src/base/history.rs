//! Reads the audit log back: the lines that fit a filter, and how many could not be read.

use std::borrow::Cow;
use std::io::ErrorKind;

use cdp_recipes::Result;
use serde::Deserialize;

use crate::base::audit::{self, PERSON};
use crate::base::clock::ms_of;
use crate::base::home::Home;
use crate::base::log::OLD_FILES;

/// The fields by which lines are chosen and grouped. A full log has 150,000 lines, so they borrow their text.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Line<'a> {
    #[serde(rename = "v")]
    version: u8,
    time: &'a str,
    #[serde(borrow)]
    agent: Cow<'a, str>,
    client: Option<String>,
    /// The agent that a line of the person's is about.
    about: Option<Box<About>>,
    #[serde(borrow)]
    pub action: Cow<'a, str>,
    pub ok: bool,
    #[serde(borrow, default)]
    pub site: Cow<'a, str>,
    #[serde(default)]
    patterns: Vec<String>,
    pub tab_id: Option<u64>,
    #[serde(default)]
    pub ms: u64,
    /// `time`, in ms since 1970.
    #[serde(skip)]
    pub began: u64,
    /// The whole line.
    #[serde(skip)]
    pub json: &'a str,
}

#[derive(Deserialize)]
struct About {
    agent: String,
    client: Option<String>,
}

impl Line<'_> {
    /// The id and the name of the agent whose work this is, or is about. Else the person's.
    pub fn actor(&self) -> (&str, &str) {
        let (id, client) =
            self.about.as_ref().map_or((&*self.agent, &self.client), |about| (&about.agent, &about.client));
        (id, client.as_deref().unwrap_or(id))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    pub agent: Option<String>,
    /// With its subdomains.
    pub site: Option<String>,
    /// In ms since 1970.
    pub since: u64,
    pub until: Option<u64>,
    pub ok: Option<bool>,
}

impl Filter {
    pub fn fits_time(&self, line: &Line) -> bool {
        line.began >= self.since && self.until.is_none_or(|until| line.began < until)
    }

    pub fn fits(&self, line: &Line) -> bool {
        let (id, name) = line.actor();
        let is_agent = |wanted: &String| {
            [id, name].iter().any(|own| own.eq_ignore_ascii_case(wanted)) || (wanted == PERSON && line.agent == PERSON)
        };
        let is_site = |wanted: &String| {
            let is_under =
                |site: &str| site.strip_suffix(wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
            is_under(&line.site) || line.patterns.iter().any(|pattern| is_under(pattern))
        };
        self.fits_time(line)
            && self.ok.is_none_or(|ok| ok == line.ok)
            && self.agent.as_ref().is_none_or(is_agent)
            && self.site.as_ref().is_none_or(is_site)
    }
}

/// The text of the log and of its older files, the oldest first.
pub struct History(Vec<String>);

impl History {
    pub fn read(home: &Home) -> Result<Self> {
        let names = (1..=OLD_FILES).rev().map(|nth| format!("{}.{nth}", audit::FILE)).chain([audit::FILE.into()]);
        let read = |name: String| match std::fs::read(home.path(&name)) {
            Ok(bytes) => Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned()),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(String::new()),
            Err(cause) => Err(home.unreadable(&name, cause)),
        };
        names.map(read).collect::<Result<_>>().map(Self)
    }

    /// In the order in which they ended, and the number of lines that are torn or of another program.
    pub fn lines(&self) -> (Vec<Line<'_>>, usize) {
        let parse = |json| {
            let line = serde_json::from_str::<Line>(json).ok().filter(|line| line.version == 1)?;
            Some(Line { began: ms_of(humantime::parse_rfc3339(line.time).ok()?), json, ..line })
        };
        let (mut lines, mut skipped) = (Vec::new(), 0);
        for json in self.0.iter().flat_map(|text| text.lines()).filter(|json| !json.trim().is_empty()) {
            match parse(json) {
                Some(line) => lines.push(line),
                None => skipped += 1,
            }
        }
        (lines, skipped)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LINE: &str = r#"{"v":1,"time":"2026-01-02T03:04:05.678Z","agent":"mcp-1","client":"a\"b","action":"click","ok":false,"site":"mail.a.test"}"#;

    #[test]
    fn a_filter_takes_either_name_and_a_parent_domain() {
        let history = History(vec![format!("{LINE}\r\n\r\n")]);
        let (lines, skipped) = history.lines();
        let fits = |filter| serde_json::from_value::<Filter>(filter).unwrap().fits(&lines[0]);
        assert!(skipped == 0 && fits(serde_json::json!({ "agent": "A\"B", "site": "a.test", "ok": false })));
        assert!(fits(serde_json::json!({ "agent": "mcp-1", "since": lines[0].began })));
        assert!(
            !fits(serde_json::json!({ "site": "il.a.test" })) && !fits(serde_json::json!({ "until": lines[0].began }))
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_torn_or_foreign_line_is_counted(cut in 1..LINE.len(), foreign in r#"\{"v":2\}|\[1\]|7|\{"level":"info"\}|[a-z]{1,9}"#) {
            let history = History(vec![format!("{}\n{LINE}\n{foreign}\n", &LINE[..cut]), LINE.into()]);
            let (lines, skipped) = history.lines();
            prop_assert_eq!((lines.len(), skipped), (2, 2));
        }
    }
}

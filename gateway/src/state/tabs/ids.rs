//! Keeps tab ids and refs from being given out twice, also across a crash or a full disk.
//!
//! An agent may hold an id from before a restart. If that named another tab or element afterwards, its input would
//! land there. So `ids.json` holds a ceiling above every id that has been shown, and each run starts from it.

use std::sync::Mutex;
use std::time::SystemTime;

use cdp_recipes::Result;
use serde::{Deserialize, Serialize};

use crate::base::audit;
use crate::base::home::{Found, Home};
use crate::base::stored::{OnFailure, StoredFile};

const FILE: &str = "ids.json";
/// The ceiling stays this far ahead, so that few calls have to wait for the disk.
const AHEAD: Last = Last { tab: 100, reference: 1000 };
/// 2026-01-01, in ms since 1970.
const CLOCK_START_MS: u128 = 1_767_225_600_000;

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
struct Last {
    tab: u64,
    #[serde(rename = "ref")]
    reference: u64,
}

pub struct Ids {
    file: StoredFile,
    ceiling: Mutex<Last>,
}

impl Ids {
    /// Gives the last tab id too. `last_tab` is that of `tabs.json`, where the file is whole.
    pub fn load(home: &Home, last_tab: Option<u64>) -> Result<(Self, u64)> {
        // Where the count is lost, the clock is ahead of it: no run gives out an id each millisecond.
        let clock =
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis().saturating_sub(CLOCK_START_MS) as u64;
        let was_used = home.path(audit::FILE).metadata().is_ok_and(|log| log.len() > 0);
        let last = match (home.load_or_set_aside::<Last>(FILE)?, last_tab) {
            (Found::Whole(last), _) => Last { tab: last.tab.max(last_tab.unwrap_or(0)), ..last },
            // Release 0.1.0 wrote no such file.
            (Found::Missing, Some(tab)) => Last { tab, reference: 0 },
            (Found::Missing, None) if !was_used => Last::default(),
            _ => Last { tab: last_tab.unwrap_or(clock), reference: clock },
        };
        cdp_recipes::skip_refs_to(last.reference);
        let ids = Self { file: StoredFile::new(home, FILE, OnFailure::Empty), ceiling: last.into() };
        ids.file.save(&last);
        Ok((ids, last.tab))
    }

    /// Comes before any id is shown.
    pub async fn cover(&self, last_tab: u64) {
        {
            let (mut ceiling, last_ref) = (self.ceiling.lock().unwrap(), cdp_recipes::last_ref());
            if last_tab > ceiling.tab || last_ref > ceiling.reference || self.file.failure().is_some() {
                *ceiling = Last { tab: last_tab + AHEAD.tab, reference: last_ref + AHEAD.reference };
                self.file.save(&*ceiling);
            }
        }
        // A failure has emptied the file, so the next run goes by the clock.
        let _ = self.file.saved().await;
    }

    /// At a clean stop, so that the next run goes on without a gap.
    pub async fn close(&self, last_tab: u64) {
        let last = Last { tab: last_tab, reference: cdp_recipes::last_ref() };
        *self.ceiling.lock().unwrap() = last;
        self.file.save(&last);
        let _ = self.file.saved().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn no_id_returns_after_a_crash_whatever_became_of_the_files() {
        for left in [Some("whole"), Some(""), Some("{\"tab\":"), None] {
            let folder = tempfile::tempdir().unwrap();
            let home = Home::at(folder.path().into());
            let (ids, last) = Ids::load(&home, None).unwrap();
            assert_eq!(last, 0);
            ids.cover(250).await;
            std::fs::write(home.path(audit::FILE), "{}\n").unwrap();
            match left {
                Some("whole") => {}
                Some(text) => std::fs::write(home.path(FILE), text).unwrap(),
                None => std::fs::remove_file(home.path(FILE)).unwrap(),
            }
            assert!(Ids::load(&home, None).unwrap().1 >= 250, "{left:?}");
        }
    }
}

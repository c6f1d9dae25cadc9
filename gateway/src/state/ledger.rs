//! The ledger: which keys of `abb.once`, and which rows of `run`, have begun and have ended.
//!
//! Each key is a file. It is on the disk before its work begins, and creating it is what gives the right to that
//! work. So neither a crash nor a second run can lead to doing it twice, and a file that cannot be read counts as begun.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cdp_recipes::{Code, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::base::home::{Home, private_append, unwritable, write_whole};
use crate::base::json::json_size;

const FOLDER: &str = "ledger";
const FORMAT_VERSION: u64 = 1;
const MAX_KEY_BYTES: usize = 2000;
const MAX_RESULT_BYTES: usize = 1 << 20;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Entry {
    /// Such as `playbook order` or `agent default`.
    pub owner: String,
    pub key: String,
    pub time: String,
    /// False where it has begun, and its outcome is not known.
    pub done: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub result: Option<Value>,
}

/// One owner's keys.
#[derive(Clone)]
pub struct Ledger {
    folder: PathBuf,
    pub owner: String,
}

pub fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

fn read(path: &Path) -> Entry {
    let entry = fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    entry.unwrap_or_default()
}

fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn entries_in(folder: &Path) -> impl Iterator<Item = Entry> + use<> {
    let is_entry = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "json");
    paths_in(folder).filter(is_entry).map(|path| Entry { result: None, ..read(&path) })
}

/// Every owner's, without their results.
pub fn all_entries(home: &Home) -> impl Iterator<Item = Entry> + use<> {
    paths_in(&home.path(FOLDER)).flat_map(|folder| entries_in(&folder))
}

impl Ledger {
    pub fn of_playbook(home: &Home, name: &str) -> Self {
        Self::of(home, format!("playbook {}", name.to_lowercase()))
    }

    pub fn of_agent(home: &Home, agent: &str) -> Self {
        Self::of(home, format!("agent {agent}"))
    }

    fn of(home: &Home, owner: String) -> Self {
        Self { folder: home.path(FOLDER).join(digest(&owner)), owner }
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(digest(key) + ".json")
    }

    fn text(&self, key: &str, done: bool, result: Option<Value>) -> String {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let mut stored = json!(Entry { owner: self.owner.clone(), key: key.into(), time, done, result });
        stored["version"] = FORMAT_VERSION.into();
        format!("{stored}\n")
    }

    pub fn entry(&self, key: &str) -> Option<Entry> {
        Some(self.path(key)).filter(|path| path.exists()).map(|path| read(&path))
    }

    /// Gives the key's earlier entry. Without one, the work is now the caller's to do.
    pub fn begin(&self, key: &str) -> Result<Option<Entry>> {
        if key.len() > MAX_KEY_BYTES {
            return Err(Code::TooLarge.error(format!("A key has at most {MAX_KEY_BYTES} bytes.")));
        }
        let path = self.path(key);
        let create = || {
            fs::create_dir_all(&self.folder)?;
            let mut file = private_append().create_new(true).open(&path)?;
            file.write_all(self.text(key, false, None).as_bytes())?;
            file.sync_all()?;
            // Windows cannot open a folder, and needs no such step.
            File::open(&self.folder).map_or(Ok(()), |folder| folder.sync_all())
        };
        match create() {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists && path.exists() => Ok(Some(read(&path))),
            created => created.map(|()| None).map_err(unwritable(&path)),
        }
    }

    /// A result that is too large is not kept. Gives whether it was.
    pub fn end(&self, key: &str, result: Option<Value>) -> Result<bool> {
        let fits = result.as_ref().is_none_or(|result| json_size(result) <= MAX_RESULT_BYTES);
        write_whole(&self.path(key), self.text(key, true, result.filter(|_| fits)).as_bytes()).map(|()| fits)
    }

    /// Gives whether the key was there.
    pub fn forget(&self, key: &str) -> Result<bool> {
        match fs::remove_file(self.path(key)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(unwritable(&self.path(key))),
        }
    }

    /// Gives how many there were.
    pub fn forget_all(&self) -> Result<usize> {
        let count = self.entries().count();
        self.folder.exists().then(|| fs::remove_dir_all(&self.folder)).transpose().map_err(unwritable(&self.folder))?;
        Ok(count)
    }

    /// Without their results.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + use<> {
        entries_in(&self.folder)
    }

    /// Runs one of the methods above where waiting for the disk holds nobody up.
    pub async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&this)).await;
        outcome.map_err(|cause| Code::Internal.error(cause.to_string()))?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_begins_once_even_where_its_file_is_torn() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().into());
        let ledger = Ledger::of_playbook(&home, "Order");
        assert!(ledger.begin("../a").unwrap().is_none());
        std::fs::write(ledger.path("../a"), "{\"do").unwrap();
        assert!(!ledger.begin("../a").unwrap().unwrap().done);
        ledger.end("../a", Some(json!(7))).unwrap();
        assert_eq!(Ledger::of_playbook(&home, "order").begin("../a").unwrap().unwrap().result, Some(json!(7)));
        assert!(Ledger::of_agent(&home, "order").begin("../a").unwrap().is_none());
        assert_eq!((ledger.forget_all().unwrap(), all_entries(&home).count()), (1, 1));
    }
}

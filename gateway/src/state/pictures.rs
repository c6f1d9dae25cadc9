//! A picture of the tab after each step that acts, for the history. It is off until the person asks for it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use cdp_recipes::{Code, Result};
use serde::{Deserialize, Serialize};

use crate::base::clock::now_ms;
use crate::base::home::{Home, unwritable, write_whole};
use crate::base::secret::random_hex;

const FILE: &str = "pictures.json";
const FOLDER: &str = "pictures";
const MAX_PICTURES: usize = 1000;
const MAX_BYTES: u64 = 100 << 20;
const DATA_URL: &str = "data:image/jpeg;base64,";

#[derive(Default, Deserialize, Serialize)]
struct Stored {
    on: bool,
}

#[derive(Clone)]
pub struct Pictures {
    home: Home,
    is_on: Arc<AtomicBool>,
}

impl Pictures {
    pub fn load(home: &Home) -> Result<Self> {
        let Stored { on } = home.load_or_set_aside(FILE)?.whole().unwrap_or_default();
        Ok(Self { home: home.clone(), is_on: Arc::new(on.into()) })
    }

    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Relaxed)
    }

    pub fn switch(&self, on: bool) -> Result<()> {
        self.home.store(FILE, &Stored { on }).map(|()| self.is_on.store(on, Ordering::Relaxed))
    }

    /// Each with its size, the newest first.
    pub fn files(&self) -> Vec<(PathBuf, u64)> {
        let entries = std::fs::read_dir(self.home.path(FOLDER)).into_iter().flatten().flatten();
        let mut files: Vec<_> =
            entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?.len()))).collect();
        files.sort_by(|one, other| other.cmp(one));
        files
    }

    /// Gives its name. The oldest make room. It blocks.
    pub fn keep(&self, data_url: &str) -> Option<String> {
        let jpeg = BASE64_STANDARD.decode(data_url.strip_prefix(DATA_URL)?).ok()?;
        let name = format!("{}-{}.jpg", now_ms(), random_hex(2));
        write_whole(&self.home.path(FOLDER).join(&name), &jpeg).ok()?;
        let mut bytes = 0;
        for (nth, (path, size)) in self.files().into_iter().enumerate() {
            bytes += size;
            if nth >= MAX_PICTURES || bytes > MAX_BYTES {
                let _ = std::fs::remove_file(path);
            }
        }
        Some(name)
    }

    pub fn data_url(&self, name: &str) -> Result<String> {
        let jpeg = std::fs::read(self.home.path(FOLDER).join(sanitize_filename::sanitize(name)));
        let jpeg = jpeg.map_err(|_| Code::NotFound.error("That picture has been erased."))?;
        Ok(format!("{DATA_URL}{}", BASE64_STANDARD.encode(jpeg)))
    }

    pub fn erase(&self) -> Result<()> {
        self.files().iter().try_for_each(|(path, _)| std::fs::remove_file(path).map_err(unwritable(path)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_make_room_and_a_name_leads_nowhere_else() {
        let folder = tempfile::tempdir().unwrap();
        let pictures = Pictures::load(&Home::at(folder.path().into())).unwrap();
        pictures.switch(true).unwrap();
        std::fs::create_dir(folder.path().join(FOLDER)).unwrap();
        std::fs::File::create(folder.path().join(FOLDER).join("1.jpg")).unwrap().set_len(MAX_BYTES).unwrap();
        let name = pictures.keep(&format!("{DATA_URL}AAAA")).unwrap();
        assert_eq!((pictures.files().len(), pictures.data_url(&name).unwrap()), (1, format!("{DATA_URL}AAAA")));
        assert!(pictures.data_url(&format!("../{FILE}")).is_err());
    }
}

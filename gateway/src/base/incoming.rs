//! A file on its way to disk. It gets its name only once it is whole, and leaves nothing behind otherwise.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use cdp_recipes::{Result, Sink};
use serde::Serialize;
use tempfile::NamedTempFile;

use crate::base::home::{Home, replace, unwritable};

const UNFINISHED: &str = "unfinished";
const PART_PREFIX: &str = ".abb-";
const PART_SUFFIX: &str = ".part";
const MAX_RENAMES: usize = 10_000;
/// File systems take 255 bytes, and a number may be added.
const MAX_STEM_BYTES: usize = 200;

#[derive(Default, Serialize)]
pub struct Transferred {
    bytes: AtomicU64,
    /// 0 where it is not known.
    total: AtomicU64,
    /// The two count rows, and not bytes.
    rows: AtomicBool,
}

impl Transferred {
    pub fn count_rows(&self, done: u64, total: u64) {
        self.rows.store(true, Ordering::Relaxed);
        self.bytes.store(done, Ordering::Relaxed);
        self.total.store(total, Ordering::Relaxed);
    }
}

/// The transfers under way, by the name that each caller gave its own.
#[derive(Default)]
pub struct Transfers(Mutex<HashMap<String, Weak<Transferred>>>);

impl Transfers {
    pub fn begin(&self, name: Option<&str>) -> Arc<Transferred> {
        let (progress, mut all) = (Arc::default(), self.0.lock().unwrap());
        all.retain(|_, progress| progress.strong_count() > 0);
        all.extend(name.map(|name| (name.to_owned(), Arc::downgrade(&progress))));
        progress
    }

    pub fn get(&self, name: &str) -> Option<Arc<Transferred>> {
        self.0.lock().unwrap().get(name)?.upgrade()
    }
}

pub struct Incoming {
    folder: PathBuf,
    file: BufWriter<NamedTempFile>,
    /// Holds the path of the partial file, for a gateway that starts after this one was killed.
    _note: NamedTempFile,
    progress: Arc<Transferred>,
}

impl Incoming {
    /// `is_private` keeps it from the machine's other users.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn begin(home: &Home, folder: &Path, progress: Arc<Transferred>, is_private: bool) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(PART_PREFIX).suffix(PART_SUFFIX);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if is_private { 0o600 } else { 0o666 }));
        let file =
            std::fs::create_dir_all(folder).and_then(|()| builder.tempfile_in(folder)).map_err(unwritable(folder))?;
        let notes = home.path(UNFINISHED);
        let note = std::fs::create_dir_all(&notes).and_then(|()| NamedTempFile::new_in(&notes));
        let _note = note
            .and_then(|mut note| note.write_all(file.path().to_string_lossy().as_bytes()).map(|()| note))
            .map_err(unwritable(&notes))?;
        Ok(Self { _note, folder: folder.to_owned(), file: BufWriter::new(file), progress })
    }

    pub fn bytes(&self) -> u64 {
        self.progress.bytes.load(Ordering::Relaxed)
    }

    /// Gives the real path: without `overwrite`, a name that is taken becomes `name (1).ext`.
    pub fn keep(self, name: &str, overwrite: bool) -> Result<PathBuf> {
        let wanted = self.folder.join(name);
        let mut file = self.file.into_inner().map_err(|failure| unwritable(&wanted)(failure.into_error()))?;
        if overwrite {
            return replace(file, &wanted).map_err(unwritable(&wanted)).map(|()| wanted);
        }
        let (stem, ending) = split_ending(name);
        let numbered = (1..MAX_RENAMES).map(|nth| self.folder.join(format!("{stem} ({nth}){ending}")));
        for path in [wanted.clone()].into_iter().chain(numbered) {
            match file.persist_noclobber(&path) {
                Ok(_) => return Ok(path),
                Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => file = failure.file,
                Err(failure) => return Err(unwritable(&path)(failure.error)),
            }
        }
        Err(unwritable(&wanted)(io::Error::other("too many files have that name")))
    }
}

impl Write for Incoming {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.progress.bytes.fetch_add(written as u64, Ordering::Relaxed);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Sink for Incoming {
    fn expect(&mut self, bytes: u64) {
        self.progress.total.store(bytes, Ordering::Relaxed);
    }
}

/// Removes the partial files of a gateway that was killed.
pub fn remove_unfinished(home: &Home) {
    for note in std::fs::read_dir(home.path(UNFINISHED)).into_iter().flatten().flatten() {
        let part = PathBuf::from(std::fs::read_to_string(note.path()).unwrap_or_default());
        let name = part.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with(PART_PREFIX) && name.ends_with(PART_SUFFIX) {
            let _ = std::fs::remove_file(&part);
        }
        let _ = std::fs::remove_file(note.path());
    }
}

/// Has a thread write a file that only its owner may read. One that [`place`] names is replaced, and another is named `unnamed`.
pub async fn save_as(
    home: &Home,
    (folder, name): (PathBuf, Option<String>),
    unnamed: &'static str,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
) -> Result<PathBuf> {
    let home = home.clone();
    let saving = tokio::task::spawn_blocking(move || {
        let mut file = Incoming::begin(&home, &folder, Arc::default(), true)?;
        write(&mut file).map_err(unwritable(&folder))?;
        file.keep(name.as_deref().unwrap_or(unnamed), name.is_some())
    });
    saving.await.map_err(|cause| cdp_recipes::Code::Internal.error(cause.to_string()))?
}

/// The folder that a path names or lies in, and the file's name where it has one.
pub fn place(named: &str) -> (PathBuf, Option<String>) {
    let path = Path::new(named);
    if path.is_dir() || named.ends_with(std::path::is_separator) {
        return (path.to_owned(), None);
    }
    (path.parent().unwrap_or(path).to_owned(), path.file_name().map(|name| name.to_string_lossy().into()))
}

fn split_ending(name: &str) -> (&str, &str) {
    let at = name.rfind(".tar.").or(name.rfind('.')).filter(|at| *at > 0 && name.len() - at <= 12);
    name.split_at(at.unwrap_or(name.len()))
}

/// A name that a server or a page proposed, as a plain, visible file on any system.
pub fn safe_name(proposed: &str) -> String {
    // A mark that turns the writing's direction would hide the real ending.
    let proposed = proposed.replace(|ch| matches!(ch, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'), "");
    let (stem, ending) = split_ending(proposed.trim_start_matches(['.', ' ']));
    let short = format!("{}{ending}", &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)]);
    let options = sanitize_filename::Options { windows: true, truncate: true, replacement: "_" };
    Some(sanitize_filename::sanitize_with_options(short, options))
        .filter(|name| !name.is_empty())
        .unwrap_or("download".into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_that_is_taken_is_kept_and_an_unfinished_file_vanishes() {
        let (home, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let with = |text: &str| {
            let mut file =
                Incoming::begin(&Home::at(home.path().into()), folder.path(), Arc::default(), false).unwrap();
            file.write_all(text.as_bytes()).map(|()| file).unwrap()
        };
        let paths = ["one", "two"].map(|text| with(text).keep("a.tar.gz", false).unwrap());
        assert!(paths[1].ends_with("a (1).tar.gz"));
        with("three").keep("a (1).tar.gz", true).unwrap();
        drop(with("broken"));
        assert_eq!(paths.map(|path| std::fs::read_to_string(path).unwrap()), ["one", "three"]);
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_proposed_name_is_one_visible_file(proposed in "(\\.\\./|\\.|/|\\\\|C:|CON|\0| |é{90}|[a-z]){0,8}") {
            let name = safe_name(&proposed);
            prop_assert!(!name.is_empty() && name.len() < 230 && !name.starts_with('.') && !name.contains(['/', '\\', ':', '\0']), "{:?}", name);
        }
    }
}

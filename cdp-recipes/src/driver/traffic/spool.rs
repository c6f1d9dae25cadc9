//! Keeps bodies and messages on disk, in temporary files that have no name. The oldest file goes first.
//!
//! Bodies come in on the task that reads from the browser, which must never wait for a disk. So one thread writes them
//! behind it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, Weak, mpsc};

pub const MAX_BODY_BYTES: usize = 10 << 20;
pub const TOO_LARGE: &str = "it is over 10 MiB";
const UNWRITABLE: &str = "the temp folder could not be written";
const FILE_BYTES: u64 = 32 << 20;
const FILES: usize = 4;

/// Bytes that were kept, or why they were not.
pub type Kept = Result<Stored, &'static str>;

/// Over all tabs, the bytes that may wait for the disk.
const MAX_UNWRITTEN_BYTES: usize = 64 << 20;

static UNWRITTEN_BYTES: AtomicUsize = AtomicUsize::new(0);

static WRITER: LazyLock<mpsc::Sender<(Stored, Arc<Vec<u8>>)>> = LazyLock::new(|| {
    let (sender, queue) = mpsc::channel::<(Stored, Arc<Vec<u8>>)>();
    std::thread::spawn(move || {
        for (stored, bytes) in queue {
            stored.write(&bytes);
            UNWRITTEN_BYTES.fetch_sub(bytes.len(), Ordering::Relaxed);
        }
    });
    sender
});

/// Made by its first write. After a write that failed it has holes, so the error stays.
type SpoolFile = Mutex<Option<io::Result<File>>>;

#[derive(Default)]
pub struct Spool {
    files: VecDeque<Arc<SpoolFile>>,
    /// Of the newest file.
    used: u64,
}

#[derive(Clone, Debug)]
pub struct Stored {
    file: Weak<SpoolFile>,
    at: u64,
    pub len: usize,
    /// The bytes, until the writer has done with them.
    unwritten: Weak<Vec<u8>>,
}

impl Spool {
    pub fn keep(&mut self, bytes: &[u8]) -> Kept {
        if bytes.len() > MAX_BODY_BYTES {
            return Err(TOO_LARGE);
        }
        if UNWRITTEN_BYTES.load(Ordering::Relaxed) + bytes.len() > MAX_UNWRITTEN_BYTES {
            return Err("the temp folder did not keep up");
        }
        if self.files.is_empty() || self.used + bytes.len() as u64 > FILE_BYTES {
            self.files.push_front(Arc::default());
            self.files.truncate(FILES);
            self.used = 0;
        }
        let (bytes, file) = (Arc::new(bytes.to_vec()), Arc::downgrade(&self.files[0]));
        let stored = Stored { file, at: self.used, len: bytes.len(), unwritten: Arc::downgrade(&bytes) };
        self.used += bytes.len() as u64;
        UNWRITTEN_BYTES.fetch_add(bytes.len(), Ordering::Relaxed);
        WRITER.send((stored.clone(), bytes)).map(|()| stored).map_err(|_| UNWRITABLE)
    }
}

impl Stored {
    fn write(&self, bytes: &[u8]) {
        let Some(file) = self.file.upgrade() else { return };
        let mut file = file.lock().unwrap();
        if let Ok(open) = file.get_or_insert_with(tempfile::tempfile)
            && let Err(cause) = open.seek(SeekFrom::Start(self.at)).and_then(|_| open.write_all(bytes))
        {
            *file = Some(Err(cause));
        }
    }

    pub fn read(&self) -> Result<Vec<u8>, &'static str> {
        let file = self.file.upgrade().ok_or("it was dropped for newer ones, past the 128 MiB that a tab keeps")?;
        if let Some(bytes) = self.unwritten.upgrade() {
            return Ok(bytes.to_vec());
        }
        let Some(Ok(file)) = &mut *file.lock().unwrap() else { return Err(UNWRITABLE) };
        let mut bytes = vec![0; self.len];
        let read = file.seek(SeekFrom::Start(self.at)).and_then(|_| file.read_exact(&mut bytes));
        read.map(|()| bytes).map_err(|_| "the temp folder could not be read")
    }
}
#[cfg(test)]
mod tests {
    use super::*;

    fn written(stored: Stored) -> Stored {
        while stored.unwritten.strong_count() > 0 {
            std::thread::yield_now();
        }
        stored
    }

    #[test]
    fn the_oldest_bytes_go_first_and_say_so() {
        let mut spool = Spool::default();
        let first = spool.keep(b"first").unwrap();
        let large = vec![7; MAX_BODY_BYTES];
        let kept: Vec<_> = (0..12).map(|_| written(spool.keep(&large).unwrap())).collect();
        assert_eq!(first.read().unwrap(), b"first");
        let last = spool.keep(&large).unwrap();
        assert!(first.read().unwrap_err().contains("dropped"));
        assert!(kept[3].read().unwrap() == large && last.read().unwrap() == large);
        assert_eq!(spool.keep(&vec![0; MAX_BODY_BYTES + 1]).unwrap_err(), TOO_LARGE);
    }
}

//! Bodies and messages on disk, in temporary files that have no name. The oldest file goes first.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, Weak};

pub const MAX_BODY_BYTES: usize = 10 << 20;
pub const TOO_LARGE: &str = "it is over 10 MiB";
const FILE_BYTES: u64 = 32 << 20;
const FILES: usize = 4;

#[derive(Default)]
pub struct Spool {
    files: VecDeque<Arc<Mutex<File>>>,
    /// Of the newest file.
    used: u64,
}

#[derive(Clone, Debug)]
pub struct Stored {
    file: Weak<Mutex<File>>,
    at: u64,
    pub len: usize,
}

/// Bytes that were kept, or why they were not.
pub type Kept = Result<Stored, &'static str>;

impl Spool {
    pub fn keep(&mut self, bytes: &[u8]) -> Kept {
        if bytes.len() > MAX_BODY_BYTES {
            return Err(TOO_LARGE);
        }
        self.append(bytes).map_err(|_| "the temp folder could not be written")
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<Stored> {
        if self.files.is_empty() || self.used + bytes.len() as u64 > FILE_BYTES {
            self.files.push_front(Arc::new(Mutex::new(tempfile::tempfile()?)));
            self.files.truncate(FILES);
            self.used = 0;
        }
        let stored = Stored { file: Arc::downgrade(&self.files[0]), at: self.used, len: bytes.len() };
        let mut file = self.files[0].lock().unwrap();
        file.seek(SeekFrom::Start(self.used))?;
        file.write_all(bytes)?;
        self.used += bytes.len() as u64;
        Ok(stored)
    }
}

impl Stored {
    pub fn read(&self) -> Result<Vec<u8>, &'static str> {
        let file = self.file.upgrade().ok_or("it was dropped for newer ones, past the 128 MiB that a tab keeps")?;
        let (mut file, mut bytes) = (file.lock().unwrap(), vec![0; self.len]);
        let read = file.seek(SeekFrom::Start(self.at)).and_then(|_| file.read_exact(&mut bytes));
        read.map(|()| bytes).map_err(|_| "the temp folder could not be read")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_bytes_go_first_and_say_so() {
        let mut spool = Spool::default();
        let first = spool.keep(b"first").unwrap();
        let large = vec![7; MAX_BODY_BYTES];
        let kept: Vec<_> = (0..12).map(|_| spool.keep(&large).unwrap()).collect();
        assert_eq!(first.read().unwrap(), b"first");
        let last = spool.keep(&large).unwrap();
        assert!(first.read().unwrap_err().contains("dropped"));
        assert!(kept[3].read().unwrap() == large && last.read().unwrap() == large);
        assert_eq!(spool.keep(&vec![0; MAX_BODY_BYTES + 1]).unwrap_err(), TOO_LARGE);
    }
}

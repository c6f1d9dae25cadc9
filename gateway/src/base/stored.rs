//! A JSON file of the gateway's state, written behind the code that changes it.
//!
//! State changes under locks and on the task that reads from the browser, where nothing may wait for a disk. So
//! `save` only queues the new content, and whoever must know that it is safe awaits `saved`.

use cdp_recipes::{Error, Result};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::base::home::Home;

/// What becomes of the old content when the new cannot be written.
#[derive(Clone, Copy, PartialEq)]
pub enum OnFailure {
    Keep,
    /// It would mislead the next start. Emptying a file works on a full disk, and an empty one is set aside.
    Empty,
}

#[derive(Default)]
struct Queue {
    /// Only the latest content is written.
    next: Option<Value>,
    asked: u64,
    written: u64,
    failure: Option<Error>,
}

#[derive(Clone)]
pub struct StoredFile {
    home: Home,
    name: &'static str,
    on_failure: OnFailure,
    queue: watch::Sender<Queue>,
}

impl StoredFile {
    pub fn new(home: &Home, name: &'static str, on_failure: OnFailure) -> Self {
        Self { home: home.clone(), name, on_failure, queue: watch::Sender::default() }
    }

    pub fn save(&self, content: &impl Serialize) {
        let (content, mut is_idle) = (json!(content), false);
        self.queue.send_modify(|queue| {
            is_idle = queue.asked == queue.written;
            (queue.next, queue.asked) = (Some(content), queue.asked + 1);
        });
        if is_idle {
            let this = self.clone();
            tokio::task::spawn_blocking(move || while this.write_next() {});
        }
    }

    /// Ends once all that was saved so far is on the disk, or has failed to get there.
    pub async fn saved(&self) -> Result<()> {
        let asked = self.queue.borrow().asked;
        let _ = self.queue.subscribe().wait_for(|queue| queue.written >= asked).await;
        self.failure().map_or(Ok(()), Err)
    }

    /// That of the latest write.
    pub fn failure(&self) -> Option<Error> {
        self.queue.borrow().failure.clone()
    }

    /// True if more has been queued meanwhile.
    fn write_next(&self) -> bool {
        let (mut content, mut number, mut has_more) = (None, 0, false);
        self.queue.send_modify(|queue| (content, number) = (queue.next.take(), queue.asked));
        let failure = self.home.store(self.name, &content).err();
        if let Some(error) = &failure {
            tracing::error!(%error);
            if self.on_failure == OnFailure::Empty {
                let _ = std::fs::File::create(self.home.path(self.name));
            }
        }
        self.queue
            .send_modify(|queue| (queue.written, queue.failure, has_more) = (number, failure, queue.asked > number));
        has_more
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_last_of_many_saves_is_on_the_disk_and_a_failure_is_told() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().into());
        let file = StoredFile::new(&home, "count.json", OnFailure::Keep);
        (1..=200).for_each(|count| file.save(&json!({ "count": count })));
        file.saved().await.unwrap();
        assert_eq!(home.load::<Value>("count.json").unwrap()["count"], 200);

        std::fs::create_dir(home.path("blocked.json")).unwrap();
        let blocked = StoredFile::new(&home, "blocked.json", OnFailure::Empty);
        blocked.save(&json!({}));
        assert!(blocked.saved().await.unwrap_err().message.contains("blocked.json"));
    }
}

//! Whether a tab has its driver, as one state machine.
//!
//! ```text
//! Detached -> Attaching -> Attached -> Detaching -> Detached
//!                 `-> Detached (it failed), or Detaching (it is no longer wanted)
//! ```
//!
//! Both changes run to their end even if the call that began them is dropped, and the next change waits for that. So
//! a tab never has two drivers, and no debugging session is left without an owner.

use cdp_recipes::{Code, Result};
use tokio::sync::watch;

use crate::base::cleanup::Cleanup;

/// What is attached.
pub trait Detach: Clone + Send + Sync + 'static {
    fn detach(self) -> impl Future<Output = ()> + Send;
}

enum State<D> {
    Detached,
    Attaching { is_wanted: bool },
    Attached(D),
    Detaching,
}

pub struct Attachment<D>(watch::Sender<State<D>>);

impl<D> Default for Attachment<D> {
    fn default() -> Self {
        Self(watch::Sender::new(State::Detached))
    }
}

impl<D: Detach> Attachment<D> {
    pub fn get(&self) -> Option<D> {
        if let State::Attached(driver) = &*self.0.borrow() { Some(driver.clone()) } else { None }
    }

    /// Ends once no change is under way.
    pub async fn settled(&self) {
        let _ = self.0.subscribe().wait_for(|state| matches!(state, State::Detached | State::Attached(_))).await;
    }

    /// Gives the driver that is there, or else the one that `connect` makes. `adopt` hears of a new one.
    pub async fn attach(
        &self,
        connect: impl Future<Output = Result<D>> + Send + 'static,
        adopt: impl FnOnce(D) + Send + 'static,
    ) -> Result<D> {
        while !self.change(|state| matches!(state, State::Detached).then_some(State::Attaching { is_wanted: true })) {
            if let Some(driver) = self.get() {
                return Ok(driver);
            }
            self.settled().await;
        }
        let this = Self(self.0.clone());
        let attaching = async move {
            let driver = connect.await.inspect_err(|_| this.set(State::Detached))?;
            if !this.change(|state| {
                matches!(state, State::Attaching { is_wanted: true }).then(|| State::Attached(driver.clone()))
            }) {
                this.release(driver).await;
                return Err(Code::PageChanged.error("The debugger was told to leave the tab while it attached."));
            }
            adopt(driver.clone());
            Ok(driver)
        };
        Cleanup::new(attaching).run().await
    }

    /// An attach that is under way is undone when it ends. This does not wait for that, since the page may hang.
    pub async fn detach(&self) {
        let mut attached = None;
        self.change(|state| match state {
            State::Attaching { .. } => Some(State::Attaching { is_wanted: false }),
            State::Attached(driver) => {
                attached = Some(driver.clone());
                Some(State::Detaching)
            }
            State::Detached | State::Detaching => None,
        });
        if let Some(driver) = attached {
            let this = Self(self.0.clone());
            Cleanup::new(async move { this.release(driver).await }).run().await;
        }
    }

    async fn release(&self, driver: D) {
        self.set(State::Detaching);
        driver.detach().await;
        self.set(State::Detached);
    }

    fn set(&self, state: State<D>) {
        self.0.send_replace(state);
    }

    /// True if `next` gave a new state.
    fn change(&self, next: impl FnOnce(&State<D>) -> Option<State<D>>) -> bool {
        self.0.send_if_modified(|state| next(state).map(|next| *state = next).is_some())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    use futures::FutureExt;
    use tokio::sync::Semaphore;

    use super::*;

    /// Counts its open sessions, and answers an attach only when it is let to.
    #[derive(Clone)]
    struct FakeLink {
        sessions: Arc<AtomicUsize>,
        answers: Arc<Semaphore>,
    }

    impl Detach for FakeLink {
        async fn detach(self) {
            tokio::task::yield_now().await;
            self.sessions.fetch_sub(1, Relaxed);
        }
    }

    impl FakeLink {
        fn new(answers: usize) -> (Self, Attachment<Self>) {
            (Self { sessions: Arc::default(), answers: Semaphore::new(answers).into() }, Attachment::default())
        }

        async fn connect(self) -> Result<Self> {
            self.answers.acquire().await.map_err(|_| Code::DebuggerBusy.error("Refused."))?.forget();
            assert_eq!(self.sessions.fetch_add(1, Relaxed), 0, "a second session");
            Ok(self)
        }
    }

    #[tokio::test]
    async fn an_attach_that_timed_out_is_taken_up_by_the_next() {
        let (link, attachment) = FakeLink::new(0);
        assert!(attachment.attach(link.clone().connect(), drop).now_or_never().is_none());
        link.answers.add_permits(2);
        attachment.attach(link.clone().connect(), |_| panic!("attached twice")).await.unwrap();
        assert_eq!((link.sessions.load(Relaxed), link.answers.available_permits()), (1, 1));
    }

    #[tokio::test]
    async fn a_detach_undoes_an_attach_that_is_under_way() {
        let (link, attachment) = FakeLink::new(0);
        assert!(attachment.attach(link.clone().connect(), |_| panic!("adopted")).now_or_never().is_none());
        attachment.detach().await;
        link.answers.add_permits(1);
        attachment.settled().await;
        assert!(attachment.get().is_none());
        assert_eq!((link.sessions.load(Relaxed), link.answers.available_permits()), (0, 0));
    }

    #[tokio::test]
    async fn an_attach_waits_for_a_detach_that_was_dropped() {
        let (link, attachment) = FakeLink::new(2);
        attachment.attach(link.clone().connect(), drop).await.unwrap();
        assert!(attachment.detach().now_or_never().is_none());
        attachment.attach(link.clone().connect(), drop).await.unwrap();
        assert_eq!((link.sessions.load(Relaxed), link.answers.available_permits()), (1, 0));
    }

    #[tokio::test]
    async fn a_refusal_leaves_the_tab_free() {
        let ((refusing, attachment), (link, _)) = (FakeLink::new(0), FakeLink::new(1));
        refusing.answers.close();
        assert!(attachment.attach(refusing.connect(), drop).await.is_err());
        assert!(attachment.attach(link.connect(), drop).await.is_ok());
    }
}

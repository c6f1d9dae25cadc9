//! Asynchronous work that must happen however its call ends.
//!
//! A call is dropped in the middle when its deadline passes, when the person presses Stop, or when its client hangs
//! up, so its last lines may never run. Whatever has to be undone (the person's tab put back, a blank tab closed, a
//! debugger detached) is made a [`Cleanup`] at the moment that the need arises.

use futures::future::BoxFuture;
use tracing::Instrument;

/// Runs where it is awaited. If it is dropped before it has ended, the rest runs in a task of its own.
#[must_use = "dropping it starts it at once"]
pub struct Cleanup<T: Send + 'static = ()>(Option<BoxFuture<'static, T>>);

impl<T: Send + 'static> Cleanup<T> {
    pub fn new(task: impl Future<Output = T> + Send + 'static) -> Self {
        Self(Some(Box::pin(task)))
    }

    pub async fn run(mut self) -> T {
        let outcome = self.0.as_mut().expect("only this and `cancel` take it, and both consume it").await;
        self.0 = None;
        outcome
    }

    /// The need has gone.
    pub fn cancel(mut self) {
        self.0 = None;
    }
}

impl<T: Send + 'static> Drop for Cleanup<T> {
    fn drop(&mut self) {
        if let Some((task, runtime)) = self.0.take().zip(tokio::runtime::Handle::try_current().ok()) {
            runtime.spawn(task.in_current_span());
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn it_ends_though_it_was_dropped_half_way_and_never_begins_once_cancelled() {
        let ((go_on, may_go_on), (done, is_done)) = (oneshot::channel::<()>(), oneshot::channel());
        let cleanup = Cleanup::new(async move { done.send(may_go_on.await.is_ok()) });
        assert!(cleanup.run().now_or_never().is_none());
        go_on.send(()).unwrap();
        assert!(is_done.await.unwrap());

        let (done, is_done) = oneshot::channel();
        Cleanup::new(async move { done.send(()) }).cancel();
        assert!(is_done.await.is_err());
    }
}

//! Takes a video of an agent's work. Each frame is a screenshot, so it shows nothing that a screenshot would not.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use cdp_recipes::{Code, Result};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use crate::access::grant::Access;
use crate::access::watch::picture_beside;
use crate::base::animation::Animation;
use crate::base::pixels;
use crate::state::tabs::chosen::Chosen;
use crate::state::videos::{Ending, Step, Taken};

const BETWEEN_FRAMES: Duration = Duration::from_millis(150);
/// Long enough to see what an action did, however soon the next comes.
const STEP_SHOWN: Duration = Duration::from_millis(300);
pub const MAX_BYTES: u64 = 50 << 20;

/// None where the tab may not be seen.
type Frame = Option<(String, Option<(f64, f64)>)>;

fn unwritten(cause: impl std::fmt::Display) -> cdp_recipes::Error {
    Code::CaptureFailed.error(format!("The video cannot be written: {cause}."))
}

async fn in_background<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(unwritten)?.map_err(unwritten)
}

impl Access {
    async fn frame(&self, chosen: &Chosen) -> Result<Frame> {
        // Asked first, since a refusal would have the person asked for that site.
        if self.check(chosen, &self.gateway.listing(chosen).await?.url).is_err() {
            return Ok(None);
        }
        let access = self.again();
        let taken = async {
            let page = access.raw_page(chosen).await?;
            Ok((picture_beside(&access, &page, None).await?, page.pointer()))
        };
        match taken.await {
            Err(cdp_recipes::Error { code: Code::PermissionDenied, .. }) => Ok(None),
            taken => taken.map(Some),
        }
    }

    /// Until `steps` is dropped, or it ends by itself.
    pub async fn take_video(
        self: Arc<Self>,
        first: (Chosen, Animation),
        longest: Duration,
        mut steps: mpsc::Receiver<Step>,
    ) -> Result<Taken> {
        let (gateway, began, (mut chosen, mut animation)) = (&self.gateway, Instant::now(), first);
        let mut departures = gateway.agents.departures().subscribe();
        let mut ended = std::pin::pin!(async {
            tokio::select! {
                biased;
                _ = gateway.switch.until_stopped() => Ending::Person,
                _ = gateway.agents.until_taken_back(self.agent()) => Ending::Person,
                _ = gateway.pairings.until_ended(self.caller.pairing.as_deref()) => Ending::Person,
                () = async { while !departures.recv().await.is_ok_and(|agent| agent == self.agent()) {} } => Ending::AgentLeft,
                () = sleep_until(began + longest) => Ending::MaxMs,
            }
        });
        let (mut due, mut is_last) = (began + BETWEEN_FRAMES, false);
        let ending = loop {
            let next = async {
                let step = tokio::select! {
                    biased;
                    step = steps.recv() => { is_last = step.is_none(); step }
                    () = sleep_until(due) => None,
                };
                let at_least = if step.is_some() || is_last { STEP_SHOWN } else { Duration::ZERO };
                // The step is dropped once the picture is taken, and that lets the agent's call end.
                step.iter().for_each(|(tab, _)| chosen = tab.clone());
                (began.elapsed(), self.frame(&chosen).await, at_least)
            };
            let (at, frame, at_least) =
                tokio::select! { biased; ending = &mut ended => break Some(ending), next = next => next };
            // While the page is loading, hung or closed, the last picture stays.
            if let Ok(frame) = frame {
                let bytes;
                (animation, bytes) = in_background(move || add(animation, frame, at, at_least)).await?;
                if bytes >= MAX_BYTES {
                    break Some(Ending::Size);
                }
            }
            if is_last {
                break None;
            }
            // A slow machine gets at least as long for the page as a frame has taken.
            due = (began + at + BETWEEN_FRAMES).max(Instant::now() + (began.elapsed() - at).min(2 * BETWEEN_FRAMES));
        };
        drop(steps);
        Ok(Taken { written: in_background(move || animation.finish(began.elapsed())).await?, ending })
    }
}

fn add(mut animation: Animation, frame: Frame, at: Duration, at_least: Duration) -> io::Result<(Animation, u64)> {
    let picture = frame.as_ref().map(|(url, _)| pixels::decode(url)).transpose()?;
    let bytes = animation.add(picture, frame.and_then(|(_, cursor)| cursor), at, at_least)?;
    Ok((animation, bytes))
}

/// Begins with this screenshot.
pub async fn first_frame(data_url: String) -> Result<Animation> {
    in_background(move || {
        let picture = pixels::decode(&data_url)?;
        let mut animation = Animation::new(picture.width(), picture.height())?;
        animation.add(Some(picture), None, Duration::ZERO, STEP_SHOWN).map(|_| animation)
    })
    .await
}

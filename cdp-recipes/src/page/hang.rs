//! Tells a page that hangs from one that is busy with what it was asked.
//!
//! Each call begins with a ping, ahead of its own work. So a long snapshot or `eval` keeps its time, while a page
//! that was stuck already is found out. After input the pings go on, since the page's handler may be what hangs.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::base::error::{Code, Error};
use crate::page::attached::Page;
use crate::page::context::Context;

const SILENCE: Duration = Duration::from_millis(4200);
const LOOK_EVERY: Duration = Duration::from_millis(200);

impl Page {
    /// Ends the script that the page is running.
    pub fn interrupt(&self) {
        self.driver.interrupt();
    }
}

impl Context {
    pub(super) fn if_hung(&self) -> Option<Error> {
        let silence = self.page.look(|state| state.pinged)?.elapsed();
        (silence > SILENCE).then(|| {
            Code::TabUnresponsive.error(format!("The page has not answered for {} seconds.", silence.as_secs()))
        })
    }

    pub(super) async fn hang(&self) -> Error {
        loop {
            sleep(LOOK_EVERY).await;
            // Between two documents, and under a dialog, the browser holds every message back.
            match self.page.look(|state| (state.pinged, state.leaving() || state.dialog.is_some())) {
                (Some(_), true) => {
                    self.driver().state().send_modify(|state| state.pinged = state.pinged.map(|_| Instant::now()))
                }
                (Some(_), false) if !self.terms.waits_out_hangs => {
                    if let Some(error) = self.if_hung() {
                        return error;
                    }
                }
                (None, false) if self.has_sent_input() => self.driver().ping(),
                _ => {}
            }
        }
    }
}

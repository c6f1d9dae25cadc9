//! Loads, in a background tab, what a page wanted to open in a window of its own.

use std::time::Duration;

use crate::base::error::Result;
use crate::driver::events::Popup;
use crate::driver::traits::Destination;
use crate::page::context::Call;
use crate::recipes::navigation::navigate::Location;

const LOAD_WAIT: Duration = Duration::from_secs(3);

impl Call {
    /// Runs in a new, blank tab. The page chose the address, so it may be one that is not granted.
    pub async fn load_popup(&self, popup: &Popup) -> Result<Location> {
        let url = popup.form.as_ref().map_or(&popup.url, |form| &form.stage);
        match self.go(Destination::Url { url, referrer: popup.referrer.as_deref() }, None, Some(LOAD_WAIT)).await {
            Err(error) if error.details().contains_key("download") => self.finish_work().await,
            outcome => drop(outcome?),
        }
        if popup.form.is_some() {
            let stage = self.main_frame();
            self.js_do(&stage, "postForm", serde_json::json!(popup)).await?;
            self.settle(&stage).await?;
        }
        self.forget_history().await;
        self.location().await
    }
}

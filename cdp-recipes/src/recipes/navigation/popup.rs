//! Loads, in a background tab, what a page wanted to open in a window of its own.

use std::time::Duration;

use crate::base::error::Result;
use crate::driver::events::Popup;
use crate::driver::traits::Destination;
use crate::page::context::Context;
use crate::page::input::Input;
use crate::recipes::navigation::navigate::{Location, forget_history, load, location};

const LOAD_WAIT: Duration = Duration::from_secs(3);

/// Runs in a new, blank tab. The page chose the address, so it may be one that is not granted.
pub async fn load_popup(cx: &Context, popup: &Popup) -> Result<Location> {
    let url = popup.form.as_ref().map_or(&popup.url, |form| &form.stage);
    match load(cx, Destination::Url { url, referrer: popup.referrer.as_deref() }, None, Some(LOAD_WAIT)).await {
        Err(error) if error.details().contains_key("download") => cx.finish_work().await,
        outcome => drop(outcome?),
    }
    if popup.form.is_some() {
        let stage = cx.main_frame();
        cx.give(&stage, Input::Form(popup)).await?;
        cx.settle(&stage).await?;
    }
    forget_history(cx).await;
    location(cx).await
}

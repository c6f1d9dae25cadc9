//! The failures that every driver reports in the same words.

use crate::base::error::{Code, Error};

pub fn document_gone() -> Error {
    Code::PageChanged.error("The page navigated during the call.")
}

pub fn link_lost() -> Error {
    Code::BrowserNotConnected.error("The link to the browser was lost.")
}

pub fn was_a_download() -> Error {
    Code::NavigationFailed
        .error("That address is a download, so the tab stayed where it was.")
        .with_hint("The browser saves it as it does any download. `save` would also tell where.")
        .with("download", true)
}

pub fn no_such_page(steps: isize) -> Error {
    let message = format!("The tab has no {} page.", if steps < 0 { "earlier" } else { "later" });
    Code::NavigationFailed.error(message).with_hint("Go to a page with `navigate`.")
}

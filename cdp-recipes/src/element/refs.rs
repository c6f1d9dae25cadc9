//! Gives refs to elements that a page function found, without taking a snapshot.

use serde::Deserialize;
use serde_json::json;

use crate::base::error::Result;
use crate::driver::events::Frame;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::Handle;

#[derive(Deserialize)]
struct Numbered {
    epoch: u32,
    /// 0 for an element that a snapshot would leave out.
    ids: Vec<u64>,
}

pub async fn refs_for(cx: &Context, frame: &Frame, handles: &[Handle]) -> Result<Vec<Option<String>>> {
    let Numbered { epoch, ids } = cx.js(frame, PageFn::Walk, json!({ "marked": handles, "idsOnly": true })).await?;
    let mut refs = cx.page().memory.refs.lock().unwrap();
    Ok(ids.into_iter().map(|id| (id != 0).then(|| format!("e{}", refs.number(frame, Handle { id, epoch })))).collect())
}

//! Finds the element that has the focus, in whichever frame it is.

use serde::Deserialize;
use serde_json::Value;

use crate::base::error::Result;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::{Element, Handle};

/// Follows the focus down through frames. Where it lies in one that is out of reach, this refuses.
pub async fn focused(cx: &Context) -> Result<Element> {
    #[derive(Deserialize)]
    struct Focus {
        handle: Handle,
        frame: Option<String>,
    }
    let mut frame = cx.main_frame();
    loop {
        cx.link_children(&frame).await?;
        match cx.js::<Focus>(&frame, PageFn::Focused, Value::Null).await? {
            Focus { frame: Some(key), .. } => frame = cx.frame(&key)?,
            Focus { handle, .. } => return Ok(Element { frame, handle }),
        }
    }
}

//! From a ref to a way of naming its element that outlasts the page.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::element::locate::{Purpose, Target, find_matches, locate_now};
use crate::page::context::Context;
use crate::page::functions::PageFn;

/// An element that comes later than this among its likes is named in another way.
const MAX_INDEX: usize = 50;

/// The fields of a [`Target`] that find this ref's element: role and name where it has them. `by_text` allows
/// its own text, which suits what is pressed, and not what is read.
pub async fn lasting_target(cx: &Context, reference: &str, by_text: bool) -> Result<Value> {
    let by_ref = Target { reference: Some(reference.into()), ..Target::default() };
    let element = locate_now(cx, &by_ref, Purpose::Any).await?;
    let asked = json!({ "handle": element.handle, "byText": by_text });
    for mut fields in cx.js::<Vec<Value>>(&element.frame, PageFn::LastingTargets, asked).await? {
        let Ok(target) = Target::deserialize(&fields) else { continue };
        for purpose in [Purpose::Any, Purpose::Files] {
            let matches = find_matches(cx, &target, purpose, MAX_INDEX).await?;
            for (index, found) in
                matches.best.iter().enumerate().filter(|(_, found)| found.frame.key == element.frame.key)
            {
                let pair = json!({ "one": element.handle, "other": found.handle });
                if cx.js(&element.frame, PageFn::AreOneElement, pair).await? {
                    if index > 0 {
                        fields["index"] = index.into();
                    }
                    return Ok(fields);
                }
            }
        }
    }
    Err(Code::NoElementMatched.error(format!("Nothing but its ref finds {reference}.")))
}

//! A page's cookies and storage.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::error::Result;
use crate::driver::requests::Cookie;
use crate::driver::writes::Level;
use crate::page::context::Context;
use crate::page::functions::PageFn;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReadSession {
    /// Only this cookie
    pub name: Option<String>,
    /// Only this storage key
    pub key: Option<String>,
    /// false leaves the storage out
    pub storage: Option<bool>,
    /// The frame to read (0: the main one)
    pub frame_id: Option<u32>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    local_storage: Option<BTreeMap<String, String>>,
    session_storage: Option<BTreeMap<String, String>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Login {
    /// Those that a request for the page's address would carry, HttpOnly ones too.
    cookies: Vec<Cookie>,
    #[serde(skip_serializing_if = "Option::is_none")]
    storage: Option<Storage>,
}

pub async fn session(cx: &Context, request: ReadSession) -> Result<Login> {
    let frame = cx.frames_in_reach(Some(request.frame_id.unwrap_or(0)))?.remove(0);
    let may_ask = cx.level_of(&frame).0 == Level::Ask;
    // The person is not asked for what would then be refused.
    may_ask.then(|| cx.page().sites.check_cookies()).transpose()?;
    cx.permit_full_access(&frame)?;
    cx.page().sites.check_cookies()?;
    let mut cookies = cx.unless_blocked(cx.requests().cookies(frame.web_address())).await?;
    cookies.retain(|cookie| request.name.as_ref().is_none_or(|name| *name == cookie.name));
    for cookie in cookies.iter_mut().filter(|cookie| cookie.session) {
        cookie.expiration_date = None;
    }
    let storage = match request.storage {
        Some(false) => None,
        _ => Some(cx.js(&frame, PageFn::Storage, json!({ "key": request.key })).await?),
    };
    Ok(Login { cookies, storage })
}

//! The tools that a page offers to agents.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::error::{Code, Result};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct WebMcp {
    /// list or call
    op: Op,
    /// The tool to call
    pub name: Option<String>,
    /// Its arguments
    pub args: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Op {
    #[default]
    List,
    Call,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct PageTools {
    supported: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
}

pub async fn webmcp(cx: &Context, request: WebMcp) -> Result<PageTools> {
    let frame = cx.main_frame();
    if request.op == Op::List {
        return cx.js(&frame, PageFn::ListTools, Value::Null).await;
    }
    let name = request.name.ok_or_else(|| Code::InvalidRequest.error("`name` must say which tool to call."))?;
    let result = cx.give(&frame, Input::Tool { name: &name, args: &request.args }).await?;
    cx.settle(&frame).await?;
    Ok(PageTools { supported: true, tools: None, result: Some(result) })
}

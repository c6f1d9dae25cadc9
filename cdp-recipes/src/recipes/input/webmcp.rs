//! The tools that a page offers to agents.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::base::error::{Code, Result};
use crate::page::context::Call;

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

impl Call {
    pub async fn webmcp(&self, request: WebMcp) -> Result<PageTools> {
        let frame = self.main_frame();
        if request.op == Op::List {
            return self.js(&frame, "listTools", Value::Null).await;
        }
        let name = request.name.ok_or_else(|| Code::InvalidRequest.error("`name` must say which tool to call."))?;
        self.prepare_for_input(&frame).await?;
        let result = self.js(&frame, "callTool", json!({ "name": name, "args": request.args })).await?;
        self.settle(&frame).await?;
        Ok(PageTools { supported: true, tools: None, result: Some(result) })
    }
}

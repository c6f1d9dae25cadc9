//! The type of an action's declaration: its name, help, schemas, facts and the function that runs it.

use std::sync::{Arc, OnceLock};

use cdp_recipes::{Call, Result};
use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::pipeline::facts::Facts;
use crate::pipeline::schema::{self, Schemas};
use crate::pipeline::work::Work;
use crate::pipeline::{text, validate};

type Run = Box<dyn Fn(Arc<Work>, Value) -> BoxFuture<'static, Result<Value>> + Send + Sync>;

pub struct Action {
    pub name: &'static str,
    pub help: &'static str,
    /// A request, as JSON.
    pub example: &'static str,
    pub facts: Facts,
    /// The CLI's bare arguments. `element` is a ref, else a selector; `tab` an id, else part of an address.
    pub positional: &'static [&'static str],
    /// Its MCP name, where that is not `browser_<name>`.
    pub tool: Option<&'static str>,
    /// The fields that the default MCP tool list shows. None leaves it to `browser_do`.
    pub listed: Option<&'static [&'static str]>,
    /// What MCP asks for unless told otherwise, as JSON.
    pub mcp_defaults: &'static str,
    /// Its reply's fields stand beside `ok`, not under `data`.
    pub flat: bool,
    timeout_ms: u64,
    /// A request without this field asks for less, and has these facts and this time.
    without: Option<(&'static str, Facts, u64)>,
    /// What its help says beyond its fields.
    pub guide: Box<dyn Fn() -> String + Send + Sync>,
    /// Its reply for a terminal or a model.
    pub text: Box<dyn Fn(&Value) -> String + Send + Sync>,
    pub run: Run,
    pub output: fn() -> Value,
    pub input: fn() -> Value,
    schemas: OnceLock<schema::Schemas>,
}

/// An action's input that has no fields.
#[derive(Clone, serde::Deserialize, Serialize, JsonSchema)]
pub struct Nothing {}

impl Action {
    /// `Described` is the reply's type, for an action that builds it from parts.
    pub fn described<In, Described, Out, Done>(
        name: &'static str,
        facts: Facts,
        run: impl Fn(Arc<Work>, In) -> Done + Send + Sync + 'static,
    ) -> Self
    where
        In: DeserializeOwned + JsonSchema,
        Described: JsonSchema,
        Out: Serialize,
        Done: Future<Output = Result<Out>> + Send + 'static,
    {
        let run: Run = Box::new(move |work, fields| {
            let running = validate::typed(fields).map(|input| run(work, input));
            Box::pin(async { Ok(json!(running?.await?)) })
        });
        let (input, output) = (schema::of_request::<In>, schema::of_reply::<Described>);
        Self {
            name,
            help: "",
            example: "{}",
            facts,
            positional: &[],
            tool: None,
            listed: None,
            mcp_defaults: "{}",
            flat: false,
            timeout_ms: 30_000,
            without: None,
            guide: Box::new(String::new),
            text: Box::new(text::fields),
            run,
            output,
            input,
            schemas: OnceLock::new(),
        }
    }

    pub fn new<In, Out, Done>(
        name: &'static str,
        facts: Facts,
        run: impl Fn(Arc<Work>, In) -> Done + Send + Sync + 'static,
    ) -> Self
    where
        In: DeserializeOwned + JsonSchema + 'static,
        Out: Serialize + JsonSchema,
        Done: Future<Output = Result<Out>> + Send + 'static,
    {
        Self::described::<In, Out, Out, Done>(name, facts, run)
    }

    /// An action that is one recipe in the chosen tab.
    pub fn recipe<In, Out, Done>(name: &'static str, facts: Facts, recipe: fn(Arc<Call>, In) -> Done) -> Self
    where
        In: DeserializeOwned + JsonSchema + Clone + Send + Sync + 'static,
        Out: Serialize + JsonSchema + Send + 'static,
        Done: Future<Output = Result<Out>> + Send + 'static,
    {
        Self::described::<In, Out, _, _>(name, facts, move |work, input| async move {
            work.on_page(&work.choose().await?, move |call| recipe(call, input.clone())).await
        })
    }

    pub fn says(self, help: &'static str, example: &'static str) -> Self {
        Self { help, example, ..self }
    }

    pub fn positional(self, positional: &'static [&'static str]) -> Self {
        Self { positional, ..self }
    }

    pub fn tool(self, tool: &'static str) -> Self {
        Self { tool: Some(tool), ..self }
    }

    pub fn listed(self, fields: &'static [&'static str]) -> Self {
        Self { listed: Some(fields), ..self }
    }

    pub fn mcp_defaults(self, mcp_defaults: &'static str) -> Self {
        Self { mcp_defaults, ..self }
    }

    pub fn flat(self) -> Self {
        Self { flat: true, ..self }
    }

    pub fn timeout_ms(self, timeout_ms: u64) -> Self {
        Self { timeout_ms, ..self }
    }

    pub fn text(self, text: impl Fn(&Value) -> String + Send + Sync + 'static) -> Self {
        Self { text: Box::new(text), ..self }
    }

    pub fn without(self, field: &'static str, facts: Facts, timeout_ms: u64) -> Self {
        Self { without: Some((field, facts, timeout_ms)), ..self }
    }

    pub fn guide(self, guide: impl Fn() -> String + Send + Sync + 'static) -> Self {
        Self { guide: Box::new(guide), ..self }
    }

    /// The facts and the default timeout that hold for this request.
    pub fn terms_for(&self, request: &Value) -> (Facts, u64) {
        match self.without {
            Some((field, facts, timeout_ms)) if request[field].is_null() || request[field] == false => {
                (facts, timeout_ms)
            }
            _ => (self.facts, self.timeout_ms),
        }
    }

    pub fn tool_name(&self) -> String {
        self.tool.map_or_else(|| format!("browser_{}", self.name), str::to_owned)
    }

    pub fn schemas(&self) -> &schema::Schemas {
        self.schemas.get_or_init(|| schema::Schemas::of((self.input)(), self.facts))
    }
}

/// One field of a request, for help texts and flags.
pub struct Field<'a> {
    pub name: &'a str,
    /// Its JSON type, or its allowed words joined by `|`.
    pub kind: String,
    pub help: &'a str,
    pub required: bool,
    pub own: bool,
    pub schema: &'a Value,
}

impl Action {
    pub fn fields(&self) -> impl Iterator<Item = Field<'_>> {
        let Schemas { request, own } = self.schemas();
        request["properties"].as_object().into_iter().flatten().map(move |(name, schema)| {
            let words = schema["enum"]
                .as_array()
                .map(|words| words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("|"));
            Field {
                name,
                kind: words.unwrap_or_else(|| schema["type"].as_str().unwrap_or_default().into()),
                help: schema["description"].as_str().unwrap_or_default(),
                required: request["required"]
                    .as_array()
                    .is_some_and(|required| required.iter().any(|each| each == name)),
                own: own.contains(name),
                schema,
            }
        })
    }
}

//! Running code in a frame: the page scripts in their isolated world, and the caller's own.
//!
//! Contexts are addressed by their unique id. A plain id is reused by the next process, so a call that
//! crossed a navigation could run in another site's page.

use chromiumoxide::cdp::browser_protocol::page::CreateIsolatedWorldParams;
use chromiumoxide::cdp::js_protocol::runtime::{
    CallArgument, CallFunctionOnParams, EvaluateParams, ReleaseObjectGroupParams, RemoteObjectId,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::json::{clip, decode};
use crate::driver::code::START_WITHIN;
use crate::driver::events::Frame;
use crate::driver::failures::document_gone;
use crate::driver::scripts::{BUNDLE, SERIALIZE, WORLD};
use crate::driver::traits::World;
use crate::drivers::cdp::tab::CdpDriver;
use crate::drivers::cdp::tracker::{DocumentNotes, ExecutionContext, REPORT_BINDING, Slot};

const EVAL_GROUP: &str = "abb-eval";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Remote {
    pub value: Option<Value>,
    pub object_id: Option<String>,
    pub deep_serialized_value: Option<Value>,
    unserializable_value: Option<String>,
    description: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    class_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluated {
    result: Remote,
    exception_details: Option<Thrown>,
}

#[derive(Deserialize)]
struct Thrown {
    text: String,
    #[serde(default)]
    exception: Remote,
}

impl Evaluated {
    /// For the page scripts, which throw only through a fault of their own.
    pub fn own(self) -> Result<Remote> {
        match self.exception_details {
            Some(thrown) => Err(Code::Internal.error(format!("A page script failed: {}", thrown.describe()))),
            None => Ok(self.result),
        }
    }
}

impl Thrown {
    fn describe(self) -> String {
        clip(&self.exception.description.unwrap_or(self.text), 1000)
    }
}

impl ExecutionContext {
    pub fn evaluation(&self, expression: impl Into<String>) -> EvaluateParams {
        let mut command = EvaluateParams::new(expression);
        command.unique_context_id = Some(self.unique_id.clone());
        command
    }

    pub async fn invoke(&self, function: String, arguments: Vec<CallArgument>) -> Result<Evaluated> {
        let mut command = CallFunctionOnParams::new(function);
        command.unique_context_id = Some(self.unique_id.clone());
        command.arguments = Some(arguments);
        command.await_promise = Some(true);
        command.return_by_value = Some(true);
        self.session.send(command).await
    }

    /// Runs a body that sees `abbGiven` and `abbSerialize`. Compiling the latter would be a fifth of an `eval`,
    /// so the first call keeps a handle to it, of which the page sees nothing.
    async fn invoke_serializing(&self, body: &str, given: CallArgument) -> Result<Evaluated> {
        if let Some(handle) = self.serializer.get() {
            let arguments = vec![given, by_handle(handle.clone())];
            return self.invoke(format!("async (abbGiven, abbSerialize) => {body}"), arguments).await;
        }
        let kept = self.serializer.clone();
        self.session.send_then(self.evaluation(format!("({})", *SERIALIZE)), move |reply| {
            if let Ok(Remote { object_id: Some(handle), .. }) = reply.and_then(decode).and_then(Evaluated::own) {
                let _ = kept.set(handle);
            }
        });
        self.invoke(format!("async (abbGiven, abbSerialize = {}) => {body}", *SERIALIZE), vec![given]).await
    }
}

pub fn by_value(value: impl Into<Value>) -> CallArgument {
    CallArgument { value: Some(value.into()), ..Default::default() }
}

pub fn by_handle(object_id: String) -> CallArgument {
    CallArgument { object_id: Some(RemoteObjectId::new(object_id)), ..Default::default() }
}

impl CdpDriver {
    /// Works on the frame's slot, as long as the frame still holds the caller's document.
    pub(super) fn slot<T>(&self, frame: &Frame, work: impl FnOnce(&mut Slot) -> T) -> Result<T> {
        let state = self.tracker.state.borrow();
        let same_origin = |now: &Frame| frame.origin.is_none() || now.origin.is_none() || now.origin == frame.origin;
        if !state.holds(frame) || !state.frame(&frame.key).is_some_and(same_origin) {
            return Err(document_gone());
        }
        self.tracker.slots().get_mut(&frame.key).map(work).ok_or_else(document_gone)
    }

    pub(super) fn notes<T>(&self, frame: &Frame, work: impl FnOnce(&mut DocumentNotes) -> T) -> Result<T> {
        self.slot(frame, |slot| work(&mut slot.notes))
    }

    /// The isolated world, made and given the page scripts on first use.
    pub(super) async fn own_world(&self, frame: &Frame) -> Result<ExecutionContext> {
        if let Some(session) = self.slot(frame, |slot| slot.session.clone().filter(|_| slot.own_world.is_none()))? {
            // The generated type lacks the policy, which frees this world from the page's Trusted Types.
            let world = json!({ "frameId": frame.key, "worldName": *WORLD, "contentSecurityPolicy": "" });
            session.call::<Value, _>(CreateIsolatedWorldParams::IDENTIFIER, world).await?;
        }
        self.slot(frame, |slot| {
            let context = slot.own_world.clone().ok_or_else(document_gone)?;
            if !std::mem::replace(&mut slot.notes.installed, true) {
                let install =
                    format!("globalThis.abbPopup ??= globalThis.{}; {} abb.run('takeOver')", *REPORT_BINDING, *BUNDLE);
                context.session.post(context.evaluation(install));
            }
            Ok(context)
        })?
    }

    pub(super) fn main_world(&self, frame: &Frame) -> Result<ExecutionContext> {
        self.slot(frame, |slot| slot.main_world.clone())?.ok_or_else(document_gone)
    }

    pub(super) async fn call_script(&self, frame: &Frame, function: &str, args: Value) -> Result<String> {
        let context = self.own_world(frame).await?;
        let reply =
            context.invoke("(name, args) => abb.run(name, args)".into(), vec![by_value(function), by_value(args)]);
        match reply.await?.own()?.value {
            Some(Value::String(json)) => Ok(json),
            _ => Err(document_gone()),
        }
    }

    pub(super) fn post_script(&self, frame: &Frame, function: &str, args: Value) -> bool {
        let Ok(Some(context)) = self.slot(frame, |slot| slot.own_world.clone().filter(|_| slot.notes.installed)) else {
            return false;
        };
        context.session.post(context.evaluation(format!("abb.run({}, {args})", Value::from(function))));
        true
    }

    /// Runs a statement in the page's own world, ahead of whatever is sent next.
    pub(super) fn post_to_page(&self, frame: &Frame, statement: String) {
        if let Ok(context) = self.main_world(frame) {
            context.session.post(context.evaluation(statement));
        }
    }

    /// Tries the code as an expression, as statements, and as a body with `return`. Each form catches what
    /// the code throws, so an exception can only mean that the form did not compile and nothing ran.
    pub(super) async fn evaluate_once(&self, frame: &Frame, code: &str, world: World) -> Result<Value> {
        let own = self.own_world(frame).await?;
        let context = match world {
            World::Isolated => own,
            World::Main => self.main_world(frame)?,
        };
        let run = async |code: String| {
            context.invoke_serializing(&format!("abbSerialize(async () => {code})"), CallArgument::default()).await
        };
        let expression = code.trim_end().trim_end_matches(';');
        let as_expression = format!("({expression}\n)");
        // A command cannot be taken back from a page that hangs, so the first one looks at the clock. Where that is
        // not ours, or the page was only busy, the page has now answered and is asked again.
        let unless_late = format!(
            "{{ try {{ if (!((Date.now() - abbGiven) ** 2 < {} ** 2)) return 'late'; }} catch {{ return 'late'; }}
            return abbSerialize(async () => {as_expression}); }}",
            START_WITHIN.as_millis()
        );
        let mut reply = context.invoke_serializing(&unless_late, by_value(1000.0 * crate::base::clock::now())).await?;
        if reply.result.value.as_ref().is_some_and(Value::is_string) {
            reply = run(as_expression).await?;
        }
        if reply.exception_details.is_some() {
            reply = self.run_statements(&context, code).await?;
        }
        if reply.exception_details.is_some() {
            reply = run(format!("{{{code}\n}}")).await?;
        }
        match reply.exception_details {
            Some(thrown) => Err(crate::driver::code::uncompiled(thrown.describe())),
            None => Ok(reply.result.value.unwrap_or_default()),
        }
    }

    /// Statements give the value of their last expression, as in a console.
    async fn run_statements(&self, context: &ExecutionContext, code: &str) -> Result<Evaluated> {
        let mut command = context
            .evaluation(format!("try {{{code}\n}} catch (thrown) {{ new (class AbbThrown {{ thrown = thrown }}) }}"));
        command.repl_mode = Some(true);
        command.await_promise = Some(true);
        command.object_group = Some(EVAL_GROUP.into());
        let reply: Evaluated = context.session.send(command).await?;
        let outcome = if reply.exception_details.is_some() {
            Ok(reply)
        } else {
            let Remote { value, object_id, unserializable_value, kind, class_name, .. } = reply.result;
            let argument = CallArgument {
                value: if kind == "object" && object_id.is_none() { Some(Value::Null) } else { value },
                unserializable_value: unserializable_value.map(Into::into),
                object_id: object_id.map(Into::into),
            };
            let give = if class_name == "AbbThrown" { "{ throw abbGiven.thrown }" } else { "abbGiven" };
            context.invoke_serializing(&format!("abbSerialize(() => {give})"), argument).await
        };
        context.session.post(ReleaseObjectGroupParams::new(EVAL_GROUP));
        outcome
    }
}

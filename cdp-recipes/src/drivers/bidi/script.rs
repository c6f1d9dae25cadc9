//! Running code in a frame: the page scripts in their sandbox, and the caller's own.
//!
//! A command names a frame, whatever document that has come to hold. So each first checks that it is where it
//! was meant to be: by a token in the sandbox, and by `location`, which a page cannot fake, in the page's own world.

use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::json::{clip, decode, mend_surrogates, text};
use crate::driver::code::{forms, uncompiled};
use crate::driver::events::Frame;
use crate::driver::failures::document_gone;
use crate::driver::scripts::{BUNDLE, PATCH_PAGE, STAND_IN, WORLD};
use crate::driver::state::while_held;
use crate::driver::traits::World;
use crate::drivers::bidi::tracker::Tracker;

const MAX_SHADOW_NESTING: usize = 32;
/// Firefox takes about a millisecond to describe each. Past this many, only custom elements are looked into.
const FEW_HOSTS: usize = 300;

/// A sandbox takes several times as long to find a name of the window's as one of its own.
const OFTEN_USED: &str = "const { document, Element, Text, ShadowRoot, HTMLElement, HTMLInputElement, HTMLSlotElement, \
    HTMLDetailsElement, HTMLFormElement, HTMLAreaElement, HTMLImageElement, HTMLLabelElement, HTMLSelectElement, HTMLTextAreaElement } = window, \
    getComputedStyle = window.getComputedStyle.bind(window);";

fn string(text: impl Into<String>) -> Value {
    json!({ "type": "string", "value": text.into() })
}

/// For the page scripts, which throw only through a fault of their own.
fn result_of(mut reply: Value) -> Result<Value> {
    match reply["exceptionDetails"]["text"].as_str() {
        Some(thrown) => Err(Code::Internal.error(format!("A page script failed: {}", clip(thrown, 1000)))),
        None => Ok(reply["result"].take()),
    }
}

impl Tracker {
    fn invoke(
        &self,
        frame: &Frame,
        function: String,
        arguments: Vec<Value>,
    ) -> impl Future<Output = Result<Value>> + use<> {
        let call = json!({
            "functionDeclaration": function, "arguments": arguments, "awaitPromise": true,
            "target": { "context": frame.key, "sandbox": *WORLD },
            "serializationOptions": { "maxDomDepth": 0, "maxObjectDepth": 1 },
        });
        let reply = while_held(&self.state, frame, self.bidi.send("script.callFunction", call));
        async { result_of(reply.await?) }
    }

    /// Gives the document's `location.origin`.
    pub async fn install(&self, frame: &Frame) -> Result<String> {
        let installed = self.known.lock().unwrap().installed.entry(frame.document.clone()).or_default().clone();
        let install = async || {
            let function = format!(
                "(document_, place, tell) => {{ if (!(location.origin + '/' === place || location.href.startsWith(place))) return;
                 Object.assign(globalThis, {{ abbDocument: document_, abbPopup: tell }});\n{OFTEN_USED}\n{}
                 abb.run('takeOver', {{ standsIn: true }}); return location.origin; }}",
                *BUNDLE
            );
            let scheme = || frame.url.split_inclusive(':').next().unwrap_or_default().to_owned();
            let place = frame.origin.as_ref().map_or_else(scheme, |origin| format!("{origin}/"));
            let channel = json!({ "type": "channel", "value": { "channel": "abb" } });
            let origin = self.invoke(frame, function, vec![string(&frame.document), string(place), channel]).await?;
            let origin = origin["value"].as_str().ok_or_else(document_gone)?.to_owned();
            drop(self.in_page(frame, &origin, World::Main, &stand_ins()));
            Ok(origin)
        };
        installed.get_or_try_init(install).await.cloned()
    }

    fn installed(&self, frame: &Frame) -> Option<String> {
        self.known.lock().unwrap().installed.get(&frame.document)?.get().cloned()
    }

    fn guarded(
        &self,
        frame: &Frame,
        body: &str,
        mut arguments: Vec<Value>,
    ) -> impl Future<Output = Result<Value>> + use<> {
        arguments.insert(0, string(&frame.document));
        self.invoke(frame, format!("(token, ...given) => globalThis.abbDocument === token ? {body} : null"), arguments)
    }

    fn run(&self, frame: &Frame, function: &str, args: Value) -> impl Future<Output = Result<Value>> + use<> {
        self.guarded(frame, "abb.run(given[0], JSON.parse(given[1]))", vec![string(function), string(args.to_string())])
    }

    pub async fn call(&self, frame: &Frame, function: &str, args: Value) -> Result<String> {
        self.install(frame).await?;
        match self.run(frame, function, args).await?.get_mut("value").map(Value::take).unwrap_or_default() {
            Value::String(json) => Ok(json),
            _ => {
                self.known.lock().unwrap().installed.remove(&frame.document);
                Err(document_gone())
            }
        }
    }

    pub fn post(&self, frame: &Frame, function: &str, args: Value) -> bool {
        self.installed(frame).map(|_| self.run(frame, function, args)).is_some()
    }

    fn in_page(
        &self,
        frame: &Frame,
        origin: &str,
        world: World,
        program: &str,
    ) -> impl Future<Output = Result<Value>> + use<> {
        let mut target = json!({ "context": frame.key });
        if world == World::Isolated {
            target["sandbox"] = WORLD.clone().into();
        }
        let expression = format!("location.origin !== {} ? null : {program}", Value::from(origin));
        let evaluation = json!({ "expression": expression, "target": target, "awaitPromise": true });
        while_held(&self.state, frame, self.bidi.send("script.evaluate", evaluation))
    }

    /// Runs an expression in the page's own world, ahead of whatever is sent next.
    pub fn post_to_page(&self, frame: &Frame, program: &str) {
        drop(self.installed(frame).map(|origin| self.in_page(frame, &origin, World::Main, program)));
    }

    pub fn catch_popups(&self, frame: &Frame) {
        self.post_to_page(frame, &stand_ins());
    }

    pub async fn evaluate(&self, frame: &Frame, code: &str, world: World) -> Result<Value> {
        let (origin, mut complaint) = (self.install(frame).await?, String::new());
        for program in forms(code) {
            let reply = self.in_page(frame, &origin, world, &program).await?;
            match (reply["exceptionDetails"]["text"].as_str(), reply["result"]["value"].as_str()) {
                (Some(thrown), _) if thrown.starts_with("SyntaxError") => complaint = clip(thrown, 1000),
                (_, Some(json)) => return decode(&mend_surrogates(json)),
                _ => return result_of(reply).and(Err(document_gone())),
            }
        }
        Err(uncompiled(complaint))
    }

    async fn hand_over(&self, frame: &Frame, function: &str, label: &str, nodes: Vec<&Value>) -> Result<()> {
        let nodes = nodes.into_iter().map(|node| json!({ "sharedId": node["sharedId"] }));
        let body = "abb.run(given[0], { label: given[1], nodes: given.slice(2) })";
        self.guarded(frame, body, [string(function), string(label)].into_iter().chain(nodes).collect()).await.map(drop)
    }

    pub async fn link_frame(&self, parent: &Frame, child: &Frame) -> Result<()> {
        if self.known.lock().unwrap().linked.get(&child.key) == Some(&parent.document) {
            return Ok(());
        }
        self.install(parent).await?;
        let locator = json!({ "type": "context", "value": { "context": child.key } });
        let found =
            self.bidi.send("browsingContext.locateNodes", json!({ "context": parent.key, "locator": locator })).await?;
        self.hand_over(parent, "adoptFrame", &child.key, found["nodes"].as_array().into_iter().flatten().collect())
            .await?;
        self.known.lock().unwrap().linked.insert(child.key.clone(), parent.document.clone());
        Ok(())
    }

    pub async fn reveal_closed_roots(&self, frame: &Frame) -> Result<bool> {
        self.install(frame).await?;
        let gather = format!(
            "(abb.run('gatherHosts'), abb.gatheredHosts().filter((el, _, all) => all.length <= {FEW_HOSTS} || el.localName.includes('-')))"
        );
        for depth in 0..MAX_SHADOW_NESTING {
            let hosts = self.guarded(frame, &gather, Vec::new()).await?;
            let mut roots: Vec<_> =
                hosts["value"].as_array().into_iter().flatten().map(|host| &host["value"]["shadowRoot"]).collect();
            roots.retain(|root| text(&root["value"]["mode"]) == "closed");
            if roots.is_empty() {
                self.post(frame, "adoptRoots", json!({ "nodes": [] }));
                return Ok(depth > 0);
            }
            self.hand_over(frame, "adoptRoots", "", roots).await?;
        }
        Ok(true)
    }
}

fn stand_ins() -> String {
    format!("[{},  ({})(false)]", *PATCH_PAGE, *STAND_IN)
}

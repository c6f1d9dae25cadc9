//! The kinds of input, and how each gets to the page by whichever route the driver has. Only the gate sends them.

use serde_json::{Map, Value, json};

use crate::base::error::Result;
use crate::base::geometry::Point;
use crate::base::json::decode;
use crate::driver::events::{Frame, Popup};
use crate::driver::keys::{Modifiers, Stroke};
use crate::driver::pointer::{Button, Pointer};
use crate::driver::traits::{Route, World};
use crate::page::aimed::Aimed;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::Handle;

impl Context {
    /// Why input is not the browser's own here, if it is not.
    pub(crate) fn untrusted_because(&self) -> Option<&str> {
        if let Route::ByScript(why) = self.driver().route() { Some(why) } else { None }
    }

    /// Takes a point of a screenshot into the viewport.
    pub async fn in_viewport(&self, Point { x, y }: Point) -> Result<Point> {
        self.screen_offset().await.map(|offset| Point { x: x + offset.x, y: y + offset.y })
    }

    async fn screen_offset(&self) -> Result<Point> {
        match self.is_mobile() {
            true => self.js(&self.main_frame(), PageFn::VisualOffset, Value::Null).await,
            false => Ok(Point::default()),
        }
    }

    /// Takes steps at a point of the tab, in whatever frame lies there.
    async fn pointer_at(&self, point: Point, steps: &[fn(Point) -> Pointer]) -> Result<()> {
        let (frame, point) = if self.driver().route() == Route::ToTab {
            (self.main_frame(), point)
        } else {
            self.frame_at(point).await?
        };
        let steps: Vec<_> = steps.iter().map(|step| step(point)).collect();
        self.pointer(&frame, &steps, Modifiers::default()).await
    }

    /// Where input is addressed to a frame, it goes to the one that watches for it, even if a parent has scrolled since.
    async fn pointer_on(
        &self,
        aimed: &Aimed,
        steps: impl FnOnce(Point) -> Vec<Pointer>,
        modifiers: Modifiers,
    ) -> Result<()> {
        match self.driver().route() {
            Route::ToTab => self.pointer(&self.main_frame(), &steps(aimed.point), modifiers).await,
            _ => self.pointer(&aimed.element.frame, &steps(aimed.point_in_frame), modifiers).await,
        }
    }

    async fn pointer(&self, frame: &Frame, steps: &[Pointer], modifiers: Modifiers) -> Result<()> {
        if self.untrusted_because().is_none() {
            let Point { x, y } = self.screen_offset().await?;
            let on_screen: Vec<_> = steps.iter().map(|step| step.moved(-x, -y)).collect();
            *self.page.pointer.lock().unwrap() = on_screen.last().map(|step| step.point());
            return self.driver().pointer(frame, &on_screen, modifiers).await;
        }
        let steps: Vec<_> = steps.iter().map(Pointer::for_page).collect();
        self.call_script(frame, "playPointer", json!({ "steps": steps, "keys": modifiers })).await?.map(drop)
    }

    async fn text(&self, frame: &Frame, text: &str) -> Result<()> {
        match self.untrusted_because() {
            _ if text.is_empty() => Ok(()),
            None => self.driver().insert_text(frame, text).await,
            Some(_) => self.call_script(frame, "insertText", json!({ "text": text })).await?.map(drop),
        }
    }

    async fn text_and_key(&self, frame: &Frame, text: &str) -> Result<()> {
        let strokes = Stroke::after_text(text);
        if self.driver().route() == Route::ToTab {
            return tokio::try_join!(biased; self.text(frame, text), self.driver().keys(frame, &strokes)).map(drop);
        }
        self.text(frame, text).await?;
        // WebDriver has no key that comes up without having gone down.
        self.keys_by_script(frame, &strokes).await
    }

    /// To the frame that has the focus.
    async fn keys(&self, frame: &Frame, strokes: &[Stroke]) -> Result<()> {
        // The browser would use the system's clipboard for these, so they never reach it.
        if self.untrusted_because().is_none() && strokes.iter().all(|stroke| stroke.clipboard_command().is_none()) {
            return self.driver().keys(frame, strokes).await;
        }
        self.keys_by_script(frame, strokes).await
    }

    async fn keys_by_script(&self, frame: &Frame, strokes: &[Stroke]) -> Result<()> {
        let for_page = |(key, down): (Stroke, bool)| {
            let mut step = json!(if down { key.modifiers } else { key.modifiers_after() });
            step["clipboard"] = key.clipboard_command().into();
            (step["key"], step["code"], step["keyCode"]) = (key.key.into(), key.code.into(), key.key_code.into());
            (step["text"], step["down"]) = (key.text.into(), down.into());
            step
        };
        let steps: Vec<_> = strokes.iter().flat_map(Stroke::downs_and_ups).map(for_page).collect();
        self.call_script(frame, "playKeys", json!({ "steps": steps })).await?.map(drop)
    }
}

fn click_steps(point: Point, button: Button, count: u8) -> Vec<Pointer> {
    let presses = (1..=count).flat_map(|nth| [Pointer::Down(point, button, nth), Pointer::Up(point, button, nth)]);
    [Pointer::Move(point)].into_iter().chain(presses).collect()
}

/// All that a recipe can give to a page.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// With `by_script`, it reaches even what is covered.
    Click {
        at: &'a Aimed,
        button: Button,
        count: u8,
        modifiers: Modifiers,
        by_script: bool,
    },
    Hover(&'a Aimed),
    /// Presses the button on `from`, to let go at `to`.
    DragStart {
        from: &'a Aimed,
        to: &'a Aimed,
    },
    DragMove(Point),
    DragEnd(Point),
    /// Plays a whole HTML drag by script. Gives false where the element is not draggable.
    ScriptedDrag {
        from: &'a Aimed,
        to: &'a Aimed,
    },
    /// These four go to the frame's focused element.
    Keys(&'a [Stroke]),
    Text(&'a str),
    /// A text, and then [`Stroke::after_text`], which presses nothing.
    Typed(&'a str),
    /// Gives whether the page took it.
    Paste {
        text: &'a str,
        html: Option<&'a str>,
    },
    /// Chooses in a `select`, and gives the labels.
    Choose(Handle, &'a [String]),
    /// Sets a native picker or slider, and gives the value in the control's own form.
    SetValue(Handle, &'a str),
    /// Hands over the staged files, and gives whether the page took them.
    Files {
        to: Option<Handle>,
        drop: bool,
        files: &'a Value,
    },
    /// Posts the form that a page wanted to send into a new window.
    Form(&'a Popup),
    DialogAnswer {
        accept: bool,
        text: &'a str,
    },
    /// Calls one of the page's WebMCP tools.
    Tool {
        name: &'a str,
        args: &'a Map<String, Value>,
    },
    /// The caller's own. The guard cannot tell what it will press.
    Code(&'a str, World),
    /// Begins a fetch from inside the page.
    Request {
        mark: &'a str,
        url: &'a str,
        method: &'a str,
        with_cookies: bool,
    },
}

impl Context {
    pub fn route(&self) -> Route<'_> {
        self.driver().route()
    }

    /// Until the result is dropped, a native drag follows the pointer. Then whatever is held is let go.
    pub fn follow_drags(&self) -> impl Drop + use<'_> {
        self.driver().dragging(true);
        scopeguard::guard((), |()| self.driver().dragging(false))
    }

    /// A move that only tests where the browser routes the pointer. It can be repeated without harm.
    pub async fn probe_route(&self, point: Point) -> Result<()> {
        self.unless_blocked(self.pointer_at(point, &[Pointer::Move])).await
    }

    /// The inner error is a page script's refusal, which comes before it does anything.
    pub(super) async fn transmit(&self, frame: &Frame, input: Input<'_>) -> Result<Result<Value>> {
        self.ahead.lock().unwrap().sent += 1;
        let done = |sent: Result<()>| sent.map(|()| Ok(Value::Null));
        let (function, args) = match input {
            Input::Click { at, button, count, modifiers, by_script: false } => {
                return done(self.pointer_on(at, |point| click_steps(point, button, count), modifiers).await);
            }
            Input::Hover(at) => {
                return done(self.pointer_on(at, |point| vec![Pointer::Move(point)], Modifiers::default()).await);
            }
            Input::DragStart { from, .. } => {
                return done(
                    self.pointer_at(from.point, &[Pointer::Move, |at| Pointer::Down(at, Button::Left, 1)]).await,
                );
            }
            Input::DragMove(point) => return done(self.pointer_at(point, &[Pointer::Move]).await),
            Input::DragEnd(point) => {
                return done(self.pointer_at(point, &[|at| Pointer::Up(at, Button::Left, 1)]).await);
            }
            Input::Keys(strokes) => return done(self.keys(frame, strokes).await),
            Input::Text(text) => return done(self.text(frame, text).await),
            Input::Typed(text) => return done(self.text_and_key(frame, text).await),
            Input::DialogAnswer { accept, text } => return done(self.driver().answer_dialog(accept, Some(text)).await),
            Input::Code(code, world) => return self.driver().evaluate(frame, code, world).await.map(Ok),
            Input::Click { at, button, count, modifiers, by_script: true } => {
                let steps: Vec<_> = click_steps(at.point, button, count).iter().map(Pointer::for_page).collect();
                ("clickSynthetic", json!({ "handle": at.element.handle, "steps": steps, "keys": modifiers }))
            }
            Input::ScriptedDrag { from, to } => (
                "playNativeDrag",
                json!({ "from": self.frame_at(from.point).await?.1, "to": self.frame_at(to.point).await?.1 }),
            ),
            Input::Paste { text, html } => ("paste", json!({ "text": text, "html": html })),
            Input::Choose(handle, values) => ("selectNative", json!({ "handle": handle, "values": values })),
            Input::SetValue(handle, value) => ("setDirectly", json!({ "handle": handle, "value": value })),
            Input::Files { to, drop, files } => ("deliverFiles", json!({ "handle": to, "drop": drop, "files": files })),
            Input::Form(popup) => ("postForm", json!(popup)),
            Input::Tool { name, args } => ("callTool", json!({ "name": name, "args": args })),
            Input::Request { mark, url, method, with_cookies } => {
                ("beginFetch", json!({ "mark": mark, "url": url, "method": method, "withCookies": with_cookies }))
            }
        };
        Ok(self.call_script(frame, function, args).await?.and_then(|json| decode(&json)))
    }
}

//! What the person is shown of an element when they are asked about a press on it, or about a write that followed.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::base::error::Result;
use crate::base::geometry::Rect;
use crate::driver::events::Frame;
use crate::driver::writes::{Level, Scene};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::Handle;

/// A question can do without its picture.
const SCENE_WAIT: Duration = Duration::from_secs(2);
/// The part of the page that the picture shows, around the element.
const SCENE_SIZE: (f64, f64) = (800.0, 450.0);

impl Context {
    /// Notes what is about to be given input, where the person may be asked about it. Afterwards it may be gone.
    pub(super) async fn note_scene(&self, frame: &Frame, element: Option<Handle>) {
        if self.level_of(frame).0 == Level::Ask {
            self.keep_scene(frame, element).await;
        }
    }

    pub(super) async fn keep_scene(&self, frame: &Frame, element: Option<Handle>) {
        let scene = timeout(SCENE_WAIT, Box::pin(self.scene(frame, element))).await.ok().and_then(Result::ok);
        self.update_state(|state| state.holds.scene = scene.map(Arc::new));
    }

    async fn scene(&self, frame: &Frame, element: Option<Handle>) -> Result<Scene> {
        #[derive(Deserialize)]
        struct Surroundings {
            #[serde(flatten)]
            scene: Scene,
            area: Rect,
        }
        let Surroundings { mut scene, area } =
            self.js(frame, PageFn::Surroundings, json!({ "handle": element })).await?;
        let area = self.rect_in_tab(frame, area).await?;
        let view: Value = self.js(&self.main_frame(), PageFn::Viewport, json!({})).await?;
        let view = Rect::deserialize(&view["view"]).unwrap_or_default();
        if self.boxes_of_secrets().await?.is_empty() {
            scene.picture = self.capture().capture(None, Some(60)).await.ok().map(|jpeg| outlined(&jpeg, view, area));
        }
        Ok(scene)
    }
}

/// A drawing that holds the picture, so that the picture need not be decoded.
fn outlined(jpeg: &str, view: Rect, Rect { x, y, width, height }: Rect) -> String {
    let (wide, tall) = (SCENE_SIZE.0.min(view.width), SCENE_SIZE.1.min(view.height));
    let left = (x + width.min(wide) / 2.0 - wide / 2.0).min(view.width - wide).max(0.0);
    let top = (y + height.min(tall) / 2.0 - tall / 2.0).min(view.height - tall).max(0.0);
    format!(
        "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='{wide}' height='{tall}' viewBox='{left} {top} {wide} {tall}'>\
         <image width='{}' height='{}' href='data:image/jpeg;base64,{jpeg}'/>\
         <rect x='{}' y='{}' width='{}' height='{}' rx='4' fill='none' stroke='crimson' stroke-width='4'/></svg>",
        view.width,
        view.height,
        x - 4.0,
        y - 4.0,
        width + 8.0,
        height + 8.0
    )
}

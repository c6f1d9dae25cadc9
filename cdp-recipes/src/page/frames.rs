//! The frames of a call's page: which may be reached, and how to work in several at once.

use serde::Deserialize;

use crate::base::geometry::{Point, Rect};

#[derive(Deserialize)]
pub struct FrameBox {
    pub content: ContentBox,
    pub outer: Rect,
    pub shown: bool,
}

#[derive(Deserialize)]
pub struct ContentBox {
    pub x: f64,
    pub y: f64,
    pub scale: f64,
}

impl ContentBox {
    /// A point of the frame's parent, in the frame's own viewport.
    pub fn inside(&self, Point { x, y }: Point) -> Point {
        Point { x: (x - self.x) / self.scale, y: (y - self.y) / self.scale }
    }
}

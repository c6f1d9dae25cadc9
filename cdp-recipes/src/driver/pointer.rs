//! The steps of a mouse, which each driver sends in its own way.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::geometry::Point;

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Button {
    #[default]
    Left,
    Middle,
    Right,
}

#[derive(Clone, Copy, Debug)]
pub enum Pointer {
    Move(Point),
    /// With the number of this click in a row.
    Down(Point, Button, u8),
    Up(Point, Button, u8),
}

impl Pointer {
    pub fn point(self) -> Point {
        let (Self::Move(at) | Self::Down(at, ..) | Self::Up(at, ..)) = self;
        at
    }

    pub fn moved(mut self, x: f64, y: f64) -> Self {
        let (Self::Move(at) | Self::Down(at, ..) | Self::Up(at, ..)) = &mut self;
        *at = Point { x: at.x + x, y: at.y + y };
        self
    }

    /// As `js/recipes/input/synthetic.js` takes it.
    pub fn for_page(&self) -> Value {
        match *self {
            Self::Move(Point { x, y }) => json!({ "kind": "move", "x": x, "y": y }),
            Self::Down(Point { x, y }, button, count) | Self::Up(Point { x, y }, button, count) => {
                let kind = if matches!(self, Self::Down(..)) { "down" } else { "up" };
                json!({ "kind": kind, "x": x, "y": y, "button": button, "count": count })
            }
        }
    }
}

//! An element together with the point that hits it. `element::aim` makes one, and the gate for input takes it.

use crate::base::geometry::Point;
use crate::page::refs::Element;
use crate::page::terms::Pressable;

/// The element's frame now watches for the input.
#[derive(Clone)]
pub struct Aimed {
    pub element: Element,
    /// In the main frame's viewport.
    pub point: Point,
    /// The same, in the viewport of the element's own frame.
    pub point_in_frame: Point,
    pub target: Pressable,
}

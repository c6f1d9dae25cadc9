//! Prints the page.

use std::io::Write;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::error::{Code, Result};
use crate::driver::traits::Layout;
use crate::page::context::Context;
use crate::recipes::seeing::veil::with_strangers_veiled;

/// Upright, in inches.
const PAPERS: &[(&str, (f64, f64))] = &[
    ("a3", (11.69, 16.54)),
    ("a4", (8.27, 11.69)),
    ("a5", (5.83, 8.27)),
    ("letter", (8.5, 11.0)),
    ("legal", (8.5, 14.0)),
    ("tabloid", (11.0, 17.0)),
];

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Pdf {
    /// a3, a4 (the default), a5, letter, legal or tabloid
    pub paper: Option<String>,
    /// Turn the paper on its side
    pub landscape: bool,
    /// How large to print it (1)
    #[schemars(range(min = 0.1, max = 2))]
    pub scale: Option<f64>,
    /// false leaves backgrounds out
    pub print_background: Option<bool>,
}

pub async fn pdf(cx: &Context, request: &Pdf, out: &mut (dyn Write + Send)) -> Result<()> {
    let paper = request.paper.as_deref().unwrap_or("a4");
    let unknown = || {
        let known: Vec<_> = PAPERS.iter().map(|(name, _)| *name).collect();
        Code::InvalidRequest.error(format!("`paper` must be one of {}.", known.join(", ")))
    };
    let layout = Layout {
        inches: PAPERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(paper)).ok_or_else(unknown)?.1,
        landscape: request.landscape,
        scale: request.scale.unwrap_or(1.0),
        background: request.print_background != Some(false),
    };
    if !cx.boxes_of_secrets().await?.is_empty() {
        let error = Code::SecretNotAllowed.error("The page shows a secret, which a PDF would hold.");
        return Err(error.with_hint("Take a `screenshot`, in which it is blank."));
    }
    with_strangers_veiled(cx, cx.capture().print(&layout, out)).await
}

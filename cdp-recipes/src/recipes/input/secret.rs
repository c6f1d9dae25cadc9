//! A secret's name in place of a value, for `fill` and `type`.

use crate::base::error::{Code, Result};
use crate::element::field::{Field, Kind};
use crate::page::context::Context;

pub fn check_value(value: &Option<String>, secret: &Option<String>) -> Result<()> {
    match (value, secret) {
        (None, None) => Err(Code::MissingValue.error("A field has no value.")),
        (Some(_), Some(_)) => Err(Code::InvalidRequest.error("Pass either `value` or `secret`.")),
        _ => Ok(()),
    }
}

/// Where a secret is named, puts its value into `value`. The field is sealed when the result is dropped.
pub async fn take_secret<'a>(
    cx: &'a Context,
    field: &Field,
    name: Option<&str>,
    value: &mut Option<String>,
) -> Result<Option<impl Drop + use<'a>>> {
    let Some(name) = name else { return Ok(None) };
    if !matches!(field.kind, Kind::Line | Kind::Lines) {
        let error = Code::SecretNotAllowed.error(format!("{} could not keep a secret from being read.", field.label));
        return Err(error.with_hint("A secret goes only into a plain text or password field."));
    }
    let frame = field.element.frame.clone();
    let fields: Vec<_> = field.boxes.iter().map(|(handle, _)| *handle).chain([field.element.handle]).collect();
    *value = Some(cx.secret_for(&frame, &fields, name).await?);
    Ok(Some(scopeguard::guard((), move |()| cx.seal(&frame, &fields))))
}

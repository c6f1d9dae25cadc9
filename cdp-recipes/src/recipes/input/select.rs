//! Chooses from native and ARIA lists.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use crate::base::error::{Code, Result};
use crate::element::field::{Field, Kind};
use crate::element::locate::Target;
use crate::page::context::Call;
use crate::page::refs::{Element, Handle};
use crate::recipes::input::typing::Method;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Select {
    #[serde(flatten)]
    pub target: Target,
    /// An option's text or value. A list of them where several can be chosen
    #[serde(deserialize_with = "crate::base::json::texts")]
    #[schemars(with = "String")]
    pub value: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Selected {
    pub(crate) selected: Vec<String>,
    /// False where the control does not show the choice afterwards.
    pub(crate) verified: bool,
}

#[derive(Deserialize)]
struct Offer {
    option: Option<Choice>,
    options: Vec<String>,
    /// The field that narrows the list.
    filter: Option<Handle>,
    multiple: bool,
    open: bool,
}

#[derive(Deserialize)]
struct Choice {
    handle: Handle,
    label: String,
    chosen: bool,
}

impl Call {
    pub async fn select(&self, select: Select) -> Result<Selected> {
        select.target.require()?;
        let field = self.field(&select.target).await?;
        self.choose(&field, &select.value, select.target.wait_ms).await
    }

    pub(crate) async fn choose(&self, field: &Field, values: &[String], wait_ms: Option<u64>) -> Result<Selected> {
        let Element { frame, handle } = &field.element;
        if field.kind == Kind::Select {
            let wanted: Vec<String> =
                self.js(frame, "selectNative", json!({ "handle": handle, "values": values })).await?;
            self.input_arrived(true);
            self.settle(frame).await?;
            // A list that navigates on change is gone by now.
            let selected: Vec<String> =
                self.js(frame, "selectedNative", field.element.arg()).await.unwrap_or(wanted.clone());
            let verified = selected.len() == wanted.len() && wanted.iter().all(|label| selected.contains(label));
            return Ok(Selected { selected, verified });
        }
        if !matches!(field.kind, Kind::List | Kind::Line | Kind::None) {
            return Err(Code::NotEditable
                .error(format!("{} is not a list.", field.label))
                .with_hint("Set it with `fill`."));
        }
        let mut all = Selected { selected: Vec::new(), verified: true };
        for value in values {
            let one = self.choose_in_list(field, value, Duration::from_millis(wait_ms.unwrap_or(2000))).await?;
            all.selected.extend(one.selected);
            all.verified &= one.verified;
        }
        // A list of several choices stays open, over the rest of the form.
        self.close_list(field).await?;
        Ok(all)
    }

    async fn offer(&self, field: &Field, value: &str) -> Result<Offer> {
        self.js(&field.element.frame, "findOption", json!({ "handle": field.element.handle, "value": value })).await
    }

    /// Opens the list, then looks, types into its filter, or scrolls through it, until the option is there.
    async fn choose_in_list(&self, field: &Field, value: &str, patience: Duration) -> Result<Selected> {
        let Element { frame, handle } = &field.element;
        if !self.js::<bool>(frame, "prepareList", field.element.arg()).await? {
            self.click_element(&field.element).await?;
        }
        let mut since = Instant::now();
        let (mut listed, mut filtered, mut scrolled) = (Vec::new(), None, false);
        loop {
            let offer = self.offer(field, value).await?;
            if offer.option.is_some() {
                return self.pick(field, offer).await;
            }
            let has_options = !offer.options.is_empty();
            if listed.is_empty() {
                listed = offer.options;
            }
            if let (Some(handle), None) = (offer.filter, &filtered) {
                let element = Element { frame: frame.clone(), handle };
                let filter = Field { element, kind: Kind::Line, label: field.label.clone(), suggests: false };
                let before = self.read_field(&filter).await?.value;
                self.enter(&filter, value, true, Method::Text).await?;
                (filtered, since) = (Some((filter, before)), Instant::now());
            } else if has_options
                && self.js(frame, "scrollList", json!({ "handle": handle, "restart": !scrolled })).await?
            {
                scrolled = true;
                self.js_do(frame, "settle", json!({})).await?;
            } else if since.elapsed() < patience {
                self.next_change().await;
            } else {
                break;
            }
        }
        if let Some((filter, before)) = filtered {
            self.enter(&filter, &before, true, Method::Text).await?;
        }
        self.close_list(field).await?;
        let message = format!("{} has no option {value:?}.", field.label);
        Err(Code::NoElementMatched.error(message).with("options", listed).with_hint("Pass one of the listed options."))
    }

    /// For a field that has just been typed into.
    pub(crate) async fn pick_if_offered(&self, field: &Field, value: &str) -> Result<Option<Selected>> {
        let offer = self.offer(field, value).await?;
        if offer.option.is_none() || offer.options.is_empty() {
            return Ok(None);
        }
        self.pick(field, offer).await.map(Some)
    }

    async fn pick(&self, field: &Field, offer: Offer) -> Result<Selected> {
        let Element { frame, handle } = &field.element;
        let Some(Choice { handle: option, label, chosen }) = offer.option else {
            return Err(Code::Internal.error("No option."));
        };
        // Among several choices, a second click would take this one away.
        if !(chosen && offer.multiple) {
            self.click_element(&Element { frame: frame.clone(), handle: option }).await?;
        }
        let args = json!({ "handle": handle, "option": option, "label": label });
        let shown = async || match self.js(frame, "showsChoice", args.clone()).await? {
            true => Ok(()),
            false => Err(Code::NoElementMatched.error("The choice does not show.")),
        };
        let verified = self.patiently(Some(500), shown).await.is_ok();
        Ok(Selected { selected: vec![label], verified })
    }

    /// Escape is pressed only in an open list, since elsewhere it would close the dialog around it.
    async fn close_list(&self, field: &Field) -> Result<()> {
        if self.offer(field, "\0").await.is_ok_and(|offer| offer.open) {
            self.strike_chord(&field.element.frame, "Escape").await?;
        }
        // Its fading backdrop would still hide the page from the next snapshot.
        let _ = self.js_do(&field.element.frame, "listGone", json!(null)).await;
        Ok(())
    }
}

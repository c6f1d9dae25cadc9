//! Works out which two links lead to the same browser (they are then called twins), and which label each browser has.

use std::collections::HashSet;
use std::sync::Arc;

use cdp_recipes::{Code, Result};
use tokio::time::timeout;

use crate::state::browsers::browser::{Browser, Identity};
use crate::state::browsers::extension::PortOfBrowser;
use crate::state::browsers::registry::{Browsers, RECONNECT_WAIT, Twin};

const MAX_LABEL: usize = 40;

async fn target_ids(browser: &Browser) -> Vec<String> {
    timeout(RECONNECT_WAIT, browser.link.target_ids()).await.ok().and_then(Result::ok).unwrap_or_default()
}

impl Browsers {
    pub(super) async fn find_twins(&self, new: &Arc<Browser>) {
        for other in self.with_hidden().iter().filter(|other| other.extension.is_some() != new.extension.is_some()) {
            let (own, theirs) = tokio::join!(target_ids(new), target_ids(other));
            let (extension, port) = if new.extension.is_some() { (new, other) } else { (other, new) };
            if let Some(extension) = extension.extension.as_ref().filter(|_| own.iter().any(|id| theirs.contains(id))) {
                *extension.twin.lock().unwrap() = Some(Arc::new(PortOfBrowser {
                    id: port.id.clone(),
                    launched_as: port.launched_as.clone(),
                    link: port.link.clone(),
                }));
            }
        }
    }

    pub fn remember_twins(&self) {
        self.update_identities(&self.with_hidden());
    }

    /// After any change among the browsers, before that is told.
    pub(super) fn update_identities(&self, all: &[Arc<Browser>]) {
        let mut remembered = self.remembered.lock().unwrap();
        let (before, mut hidden) = (remembered.twins.clone(), HashSet::new());
        for (browser, extension) in all.iter().filter_map(|browser| Some((browser, browser.extension.as_ref()?))) {
            extension.twin.lock().unwrap().take_if(|port| !all.iter().any(|each| Arc::ptr_eq(&each.link, &port.link)));
            if let Some((port, permissions)) = extension.twin().zip(browser.permissions()) {
                remembered.twins.insert(browser.id.clone(), Twin { port: port.id.clone(), permissions });
                hidden.insert(port.id.clone());
            }
        }
        if remembered.twins != before {
            self.file.save(&*remembered);
        }
        let mut taken: HashSet<_> = remembered.labels.values().map(|label| label.to_lowercase()).collect();
        for browser in all {
            browser.is_hidden.send_replace(hidden.contains(&browser.id));
            let twins: Vec<_> =
                remembered.twins.iter().filter(|(id, twin)| **id == browser.id || twin.port == browser.id).collect();
            let other_ids: Vec<_> =
                twins.iter().map(|(id, twin)| if **id == browser.id { &twin.port } else { *id }).cloned().collect();
            let is_only_twin = |id: &&String| {
                remembered.twins.values().filter(|twin| [&browser.id, *id].contains(&&twin.port)).count() == 1
            };
            let given = [&browser.id]
                .into_iter()
                .chain(other_ids.iter().filter(is_only_twin))
                .find_map(|id| remembered.labels.get(id));
            let launched_as = browser
                .extension
                .as_ref()
                .and_then(|extension| extension.twin()?.launched_as.clone())
                .or(browser.launched_as.clone());
            let by_launch =
                || launched_as.filter(|name| !hidden.contains(&browser.id) && taken.insert(name.to_lowercase()));
            let label = given.cloned().or_else(by_launch).unwrap_or(browser.id.clone());
            // A port shows the tabs of every profile, so the grants of one among several cannot stand for it.
            let kept_permissions =
                twins.first().map(|(_, twin)| if twins.len() == 1 { twin.permissions.clone() } else { Arc::default() });
            *browser.identity.lock().unwrap() = Identity { label, other_ids, kept_permissions };
        }
    }

    /// An empty one takes the label back.
    pub async fn set_label(&self, browser: &Browser, label: &str) -> Result<()> {
        let invalid = |why: String| Code::InvalidRequest.error(why).with_hint("Choose another label.");
        if label.chars().count() > MAX_LABEL || label.contains(char::is_control) {
            return Err(invalid(format!("A label has at most {MAX_LABEL} printable characters.")));
        }
        if let Some(other) =
            self.connected().iter().find(|other| other.id != browser.id && other.fits(Some(label), None))
        {
            return Err(invalid(format!("{label:?} already names the browser {}.", other.id)));
        }
        let other_ids = browser.identity.lock().unwrap().other_ids.clone();
        {
            let mut remembered = self.remembered.lock().unwrap();
            // A browser that is not connected gives its label up.
            remembered.labels.retain(|id, given| {
                *id != browser.id && !other_ids.contains(id) && given.to_lowercase() != label.to_lowercase()
            });
            remembered.labels.extend((!label.is_empty()).then(|| (browser.id.clone(), label.into())));
            self.file.save(&*remembered);
        }
        self.remember_twins();
        self.file.saved().await
    }
}

//! The person's secrets, which agents use by name and never see.
//!
//! `secrets.json` has each one's name and site. Its value is in the system's key store, or else in that file too.

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use cdp_recipes::{Code, Error, KnownSecrets, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use totp_rs::{Algorithm, Secret, TOTP};

use crate::base::home::Home;
use crate::base::secret::random_hex;
use crate::policy::address::outline;
use crate::policy::pattern::Pattern;

const FILE: &str = "secrets.json";
const SERVICE: &str = "agent-browser-bridge";
const MAX_SECRETS: usize = 500;
/// Windows stores no more.
const MAX_BYTES: usize = 1000;
/// A code with less time left might be stale when its form arrives.
const MIN_CODE_SECONDS: u64 = 3;

#[derive(Clone, Deserialize, Serialize)]
struct Entry {
    site: Pattern,
    #[serde(default)]
    totp: bool,
    #[serde(flatten)]
    place: Place,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
enum Place {
    /// Its name there.
    KeyStore(String),
    Value(String),
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct Stored {
    secrets: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
pub struct NewSecret {
    name: String,
    site: String,
    value: String,
    totp: bool,
    /// Keep it in the file, though there may be a key store.
    file: bool,
}

/// The values that this process has had. One that is removed may still stand in a page.
#[derive(Default)]
struct Seen {
    values: Vec<(Pattern, String)>,
    known: Arc<KnownSecrets>,
}

pub struct Vault {
    home: Home,
    stored: RwLock<Stored>,
    seen: RwLock<Seen>,
    changing: tokio::sync::Mutex<()>,
}

fn invalid(message: impl Into<String>) -> Error {
    Code::InvalidRequest
        .error(message)
        .with_hint("Run `abb secret set NAME --site HOST`, and give the value when asked.")
}

/// From an `otpauth://` address, or from the key that a site shows beside its QR code.
fn generator(seed: &str) -> Result<TOTP> {
    let key: String = seed.chars().filter(|ch| !" -=".contains(*ch)).collect::<String>().to_uppercase();
    let by_key = || Secret::Encoded(key).to_bytes().ok().filter(|bytes| bytes.len() >= 10);
    let plain = |bytes| TOTP::new_unchecked(Algorithm::SHA1, 6, 1, 30, bytes, None, String::new());
    let usable = |totp: &TOTP| (6..=8).contains(&totp.digits) && (2 * MIN_CODE_SECONDS..=300).contains(&totp.step);
    let made = TOTP::from_url_unchecked(seed).ok().or_else(|| by_key().map(plain)).filter(usable);
    made.ok_or_else(|| invalid("With --totp the value is the site's key in base32, or its otpauth:// address."))
}

async fn in_key_store<T: Send + 'static>(
    name: &str,
    work: impl FnOnce(keyring::Entry) -> keyring::Result<T> + Send + 'static,
) -> keyring::Result<T> {
    let name = name.to_owned();
    let done = tokio::task::spawn_blocking(move || work(keyring::Entry::new(SERVICE, &name)?)).await;
    done.unwrap_or_else(|cause| Err(keyring::Error::PlatformFailure(cause.into())))
}

fn locked(cause: keyring::Error) -> Error {
    let hint = "The person can unlock it, or set the secret again with `abb secret set --file`.";
    Code::PermissionDenied.error(format!("The system's key store refused: {cause}.")).with_hint(hint)
}

impl Vault {
    pub fn load(home: &Home) -> Result<Self> {
        let stored: Stored = home.load(FILE)?;
        let this = Self {
            home: home.clone(),
            stored: stored.clone().into(),
            seen: Default::default(),
            changing: Default::default(),
        };
        for entry in stored.secrets.values() {
            if let Place::Value(value) = &entry.place {
                this.note(&entry.site, value);
            }
        }
        Ok(this)
    }

    fn note(&self, site: &Pattern, value: &str) {
        let Seen { values, known } = &mut *self.seen.write().unwrap();
        if !values.iter().any(|(own, seen)| own == site && seen == value) {
            values.drain(..values.len().saturating_sub(2 * MAX_SECRETS));
            values.push((site.clone(), value.into()));
            *known = KnownSecrets::of(values.iter().map(|(_, value)| value.clone())).into();
        }
    }

    /// With an address, only those of its site.
    pub fn known(&self, url: Option<&str>) -> Arc<KnownSecrets> {
        let Seen { values, known } = &*self.seen.read().unwrap();
        let Some(host) = url.filter(|_| !values.is_empty()).map(outline) else { return known.clone() };
        KnownSecrets::of(values.iter().filter(|(site, _)| site.covers(&host)).map(|(_, value)| value.clone())).into()
    }

    pub fn is_in_use(&self) -> bool {
        !(self.stored.read().unwrap().secrets.is_empty() && self.seen.read().unwrap().values.is_empty())
    }

    /// For the person.
    pub fn list(&self) -> Vec<Value> {
        let told = |(name, entry): (&String, &Entry)| {
            let store = if matches!(entry.place, Place::KeyStore(_)) { "key store" } else { "file" };
            json!({ "name": name, "site": entry.site, "totp": entry.totp, "store": store })
        };
        self.stored.read().unwrap().secrets.iter().map(told).collect()
    }

    /// Those of this address's site, each with whether it is a one-time code.
    pub fn names_for(&self, url: &str) -> Vec<(String, bool)> {
        let (stored, host) = (self.stored.read().unwrap(), outline(url));
        let own = stored.secrets.iter().filter(|(_, entry)| entry.site.covers(&host));
        own.map(|(name, entry)| (name.clone(), entry.totp)).collect()
    }

    /// What to enter in a document of this address.
    pub async fn value(&self, name: &str, url: &str) -> Result<String> {
        let entry = self.stored.read().unwrap().secrets.get(name).cloned();
        let Some(entry) = entry.filter(|entry| entry.site.covers(&outline(url))) else {
            let names: Vec<_> = self.names_for(url).into_iter().map(|(name, _)| name).collect();
            let error = Code::SecretNotAllowed.error(format!("There is no secret {name:.64} for {}.", outline(url)));
            let hint = "`secrets` lists those of a site. Only the person can add one, with `abb secret set`.";
            return Err(error.with("options", names).with_hint(hint));
        };
        let value = match entry.place {
            Place::Value(value) => value,
            Place::KeyStore(key) => in_key_store(&key, |entry| entry.get_password()).await.map_err(locked)?,
        };
        self.note(&entry.site, &value);
        if !entry.totp {
            return Ok(value);
        }
        let (totp, no_clock) =
            (generator(&value)?, |cause: std::time::SystemTimeError| Code::Internal.error(cause.to_string()));
        let left = totp.ttl().map_err(no_clock)?;
        if left < MIN_CODE_SECONDS {
            tokio::time::sleep(Duration::from_secs(left)).await;
        }
        totp.generate_current().map_err(no_clock)
    }

    pub async fn set(&self, NewSecret { name, site, value, totp, file }: NewSecret) -> Result<()> {
        let is_plain = |ch: char| ch.is_alphanumeric() || "-_.@".contains(ch);
        if !(1..=64).contains(&name.len()) || !name.chars().all(is_plain) {
            return Err(invalid("A secret's name has up to 64 letters, digits and -_.@ in it."));
        }
        let site = Pattern::try_from(site)?;
        if !site.names_a_site() {
            return Err(invalid("A secret belongs to one site, such as example.com or *.example.com."));
        }
        if !(KnownSecrets::MIN_LENGTH..=MAX_BYTES).contains(&value.len()) || value.contains(['\n', '\r', '\0']) {
            return Err(invalid(format!("A secret is one line of {} to {MAX_BYTES} bytes.", KnownSecrets::MIN_LENGTH)));
        }
        totp.then(|| generator(&value)).transpose()?;
        if self.list().len() >= MAX_SECRETS {
            return Err(Code::TooLarge.error(format!("There are {MAX_SECRETS} secrets.")).with_hint("Remove some."));
        }
        let mut place = Place::Value(value.clone());
        if !file {
            let (key, given) = (format!("{name} {}", random_hex(4)), value.clone());
            match in_key_store(&key, move |entry| entry.set_password(&given)).await {
                Ok(()) => place = Place::KeyStore(key),
                // The machine has none. One that is locked gives another error.
                Err(keyring::Error::PlatformFailure(_)) if cfg!(target_os = "linux") => {}
                Err(cause) => return Err(locked(cause)),
            }
        }
        self.note(&site, &value);
        self.replace(&name, Some(Entry { site, totp, place })).await.map(drop)
    }

    pub async fn remove(&self, name: &str) -> Result<()> {
        let missing =
            || Code::NotFound.error(format!("There is no secret {name:.64}.")).with_hint("See `abb secret list`.");
        self.replace(name, None).await?.then_some(()).ok_or_else(missing)
    }

    /// Gives whether there was one. A change that cannot be stored is not made.
    async fn replace(&self, name: &str, new: Option<Entry>) -> Result<bool> {
        let _one_at_a_time = self.changing.lock().await;
        let mut changed = self.stored.read().unwrap().clone();
        let old = changed.secrets.remove(name);
        changed.secrets.extend(new.map(|entry| (name.to_owned(), entry)));
        tokio::task::block_in_place(|| self.home.store(FILE, &changed))?;
        *self.stored.write().unwrap() = changed;
        if let Some(Entry { place: Place::KeyStore(key), .. }) = &old {
            let gone = in_key_store(key, |entry| entry.delete_credential()).await;
            gone.or_else(|cause| if matches!(cause, keyring::Error::NoEntry) { Ok(()) } else { Err(locked(cause)) })?;
        }
        Ok(old.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The key and the codes are those of RFC 6238.
    #[test]
    fn a_seed_is_taken_as_people_copy_it() {
        for seed in [
            "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ",
            "gezd gnbv gy3t qojq gezd gnbv gy3t qojq",
            "otpauth://totp/Mail:ada?secret=GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ&issuer=Mail",
        ] {
            assert_eq!([59, 1111111109].map(|time| generator(seed).unwrap().generate(time)), ["287082", "081804"]);
        }
        for bad in ["hunter2!", "GEZD", "otpauth://totp/a?secret=GEZDGNBVGY3TQOJQ&period=0"] {
            assert!(generator(bad).is_err(), "{bad}");
        }
    }
}

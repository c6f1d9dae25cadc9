//! The three secrets: the agents' token, the person's key, and the extension's pairing.

use cdp_recipes::Result;
use hmac::{Hmac, Mac};
use subtle::ConstantTimeEq;

use crate::base::home::{Home, write_whole};

pub const TOKEN: &str = "token";
pub const PERSON: &str = "person.key";
pub const PAIRING: &str = "pairing.key";

#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: &str) -> Self {
        Self(text.trim().to_owned())
    }

    /// Made on first use.
    pub fn of(home: &Home, name: &str) -> Result<Self> {
        let Some(text) = home.read(name)? else {
            // Of several that start at once, one makes it.
            let lock = home.open("secrets.lock")?;
            lock.lock().map_err(|cause| home.unreadable("secrets.lock", cause))?;
            return if home.path(name).exists() { Self::of(home, name) } else { Self::renew(home, name) };
        };
        let secret = Self::new(&text);
        if secret.0.len() != 64 || hex::decode(&secret.0).is_err() {
            return Err(home.unreadable(name, "it must hold 64 hex characters"));
        }
        Ok(secret)
    }

    pub fn renew(home: &Home, name: &str) -> Result<Self> {
        let secret = Self(random_hex(32));
        home.create()?;
        write_whole(&home.path(name), secret.0.as_bytes()).map(|()| secret)
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn is(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.trim().as_bytes()).into()
    }

    /// Shows that the sender knows the secret. The port is in it, so a proof cannot be passed on from elsewhere.
    pub fn proof(&self, sender: &str, port: u16, nonce: &str) -> Self {
        let mut mac = Hmac::<sha2::Sha256>::new_from_slice(self.0.as_bytes()).expect("HMAC takes any key");
        mac.update(format!("{sender}:{port}:{nonce}").as_bytes());
        Self(hex::encode(mac.finalize().into_bytes()))
    }
}

pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the system has a source of randomness");
    hex::encode(random)
}

//! Tells which of a service worker's requests it made for this tab. It serves the site's other tabs too, and the browser does not say.

use std::collections::VecDeque;

const MAX_HELD: usize = 300;
const MAX_CLUES: usize = 300;
/// A worker that answers from its cache may renew that entry just afterwards.
const RENEWAL_SECONDS: f64 = 0.1;

/// A request of the page's own that went to its service worker. Times are on the browser's steady clock.
pub struct Clue {
    pub began: f64,
    pub ended: f64,
    pub link: Link,
}

pub enum Link {
    /// The page got an answer that the network gave at this microsecond.
    AnsweredAt(f64),
    /// It got none from the network for a GET of this address.
    Address(String),
}

#[derive(Default)]
pub struct Held<T> {
    pub key: String,
    pub began: f64,
    /// Only of a GET. Another tab's request to the same address may have another body.
    pub address: Option<String>,
    pub answered_at: Option<f64>,
    /// It has been asked whether the worker had other pages at the time.
    pub is_checked: bool,
    pub content: T,
}

pub struct Claims<T> {
    pub held: VecDeque<Held<T>>,
    clues: VecDeque<Clue>,
}

impl<T> Default for Claims<T> {
    fn default() -> Self {
        Self { held: VecDeque::new(), clues: VecDeque::new() }
    }
}

impl Clue {
    fn fits<T>(&self, held: &Held<T>) -> bool {
        (self.began..=self.ended + RENEWAL_SECONDS).contains(&held.began)
            && match &self.link {
                Link::AnsweredAt(time) => held.answered_at == Some(*time),
                Link::Address(address) => held.address.as_ref() == Some(address),
            }
    }
}

impl<T: Default> Claims<T> {
    pub fn hold(&mut self, key: &str) -> &mut Held<T> {
        let at = self.held.iter().position(|held| held.key == key).unwrap_or_else(|| {
            self.held.truncate(MAX_HELD);
            self.held.push_front(Held { key: key.into(), ..Held::default() });
            0
        });
        &mut self.held[at]
    }

    pub fn note(&mut self, clue: Clue) {
        self.clues.truncate(MAX_CLUES);
        self.clues.push_front(clue);
    }

    /// Each clue claims one request, whichever of the two came first.
    pub fn take_claimed(&mut self) -> Vec<T> {
        let mut claimed = Vec::new();
        self.clues.retain(|clue| {
            let held = self.held.iter().rposition(|held| clue.fits(held)).and_then(|at| self.held.remove(at));
            held.map(|held| claimed.push(held.content)).is_none()
        });
        claimed
    }

    /// The oldest first.
    pub fn take(&mut self, keys: &[String]) -> Vec<T> {
        let (taken, left): (VecDeque<_>, _) = self.held.drain(..).partition(|held| keys.contains(&held.key));
        self.held = left;
        taken.into_iter().rev().map(|held| held.content).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clue_claims_one_request_of_its_own_time() {
        let mut claims = Claims::default();
        claims.note(Clue { began: 5.0, ended: 6.0, link: Link::AnsweredAt(77.5) });
        for (key, began, answered_at) in
            [("early", 4.0, 77.5), ("passed on", 5.5, 77.5), ("renewed", 6.05, 78.0), ("again", 6.06, 79.0)]
        {
            let address = Some("/a".into());
            *claims.hold(key) = Held {
                key: key.into(),
                began,
                address,
                answered_at: Some(answered_at),
                is_checked: false,
                content: key,
            };
        }
        assert_eq!(claims.take_claimed(), ["passed on"]);
        claims.note(Clue { began: 5.0, ended: 6.0, link: Link::Address("/b".into()) });
        claims.note(Clue { began: 5.0, ended: 6.0, link: Link::Address("/a".into()) });
        assert_eq!(claims.take_claimed(), ["renewed"]);
        assert!(claims.take_claimed().is_empty());
    }
}

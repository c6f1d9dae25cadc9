//! What is known of a tab's writes: whose they are, which an agent's input has caused, and what became of them.
//!
//! Pages also write by themselves, to poll or to count visits. Such a write is held like any other, but it fails no
//! call, and the person is asked about few of them.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::time::Instant;

use crate::driver::events::origin_or_whole;
use crate::driver::writes::{BlockedWrite, Fate, Scene, Write};

const MAX_REMEMBERED: usize = 200;
/// The questions that one tab may have open: about what input has caused, and about what the page does by itself.
const MAX_CAUSED: usize = 10;
const MAX_ROUTINE: usize = 3;
/// For this long after input, a write is taken for the page's answer to it.
const ANSWER_TIME: Duration = Duration::from_secs(2);
/// Input that was made this soon after an agent's may be the agent's.
const INPUT_LAG: Duration = Duration::from_secs(1);
const OWN_NAVIGATION_AFTER: Duration = Duration::from_secs(5);
/// The browser may first ask the server whether it takes the request.
const TICKET_LASTS: Duration = Duration::from_secs(30);

/// What the page was doing when it wrote.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// Handling a press or a key, or submitting a form.
    Input,
    /// Being left.
    Exit,
    /// Trying again what was refused.
    Retry,
    /// A recipe's own request.
    #[serde(skip)]
    Recipe,
    #[default]
    Unknown,
}

pub struct Hold {
    pub id: u64,
    pub began: Instant,
    pub shown: BlockedWrite,
    pub is_caused: bool,
    /// A reply has named it.
    pub is_told: bool,
    endpoint: String,
}

/// Lets a write by at the network that was judged in the page.
struct Ticket {
    method: String,
    url: String,
    given: Instant,
    is_approved: bool,
}

/// The writes to one endpoint that no input explains.
#[derive(Default)]
struct Unprompted {
    count: u8,
    /// The start of the last one's. The same again is routine too.
    body: String,
}

impl Unprompted {
    /// Some pages send everything to one endpoint, also as they load.
    fn is_polled(&self) -> bool {
        self.count >= 3
    }
}

#[derive(Default)]
pub struct Holds {
    /// An agent acts in the tab, and some site is below `full`.
    pub is_on: bool,
    /// The person has given the tab input since an agent last did.
    pub is_persons: bool,
    /// When an agent last acted.
    pub acted: Option<Instant>,
    /// The top document that it gave input to.
    pub input_document: String,
    /// Where it acted, if the tab is the person's.
    pub origin: Option<String>,
    /// The latest top document that was given an agent's code, which can say what it likes.
    pub coded_document: String,
    pub scene: Option<Arc<Scene>>,
    /// The fields of the form that was last submitted, as the page script saw them.
    pub last_form: Option<String>,
    pub log: VecDeque<Hold>,
    last_id: u64,
    tickets: VecDeque<Ticket>,
    /// By endpoint.
    unprompted: HashMap<String, Unprompted>,
    declined: HashSet<String>,
}

impl Holds {
    pub fn is_idle_for(&self, time: Duration) -> bool {
        self.acted.is_none_or(|acted| acted.elapsed() > time)
    }

    /// The page has seen real input, which was made this long ago.
    pub fn touched(&mut self, ago: Duration) {
        self.is_persons |= self.is_idle_for(ago.saturating_add(INPUT_LAG));
    }

    /// The tab has a new top document. If the tab is the person's, they may have taken it to another site themselves.
    pub fn came_to(&mut self, url: &str) {
        let is_elsewhere = self.origin.as_ref().is_some_and(|origin| *origin != origin_or_whole(url));
        self.is_persons |= is_elsewhere && self.is_idle_for(OWN_NAVIGATION_AFTER);
        self.unprompted.clear();
    }

    /// Notes a write that may not simply go. Gives its entry, which is `Waiting` if the person is to be asked.
    pub fn hold(&mut self, write: &Write, mut shown: BlockedWrite, cause: Cause, document: &str) -> &Hold {
        let (endpoint, has_input) = (write.endpoint(), self.input_document == document);
        let is_prompt = has_input && !self.is_idle_for(ANSWER_TIME);
        let body = format!("{:.500}", write.body.as_deref().unwrap_or_default());
        let is_routine = self.unprompted.get(&endpoint).is_some_and(|seen| seen.is_polled() || seen.body == body);
        let is_caused = match cause {
            Cause::Recipe => true,
            Cause::Input => has_input || write.mime.contains("form"),
            Cause::Exit | Cause::Retry => false,
            Cause::Unknown => has_input && !is_routine,
        };
        if !is_prompt && cause == Cause::Unknown && self.unprompted.len() < MAX_REMEMBERED {
            let seen = self.unprompted.entry(endpoint.clone()).or_default();
            (seen.count, seen.body) = (seen.count.saturating_add(1), body);
        }
        let open = || self.log.iter().filter(|hold| hold.shown.state == Fate::Waiting);
        let has_room = open().filter(|hold| hold.is_caused == is_caused).count()
            < if is_caused { MAX_CAUSED } else { MAX_ROUTINE };
        let is_repeat = self.declined.contains(&endpoint) || open().any(|hold| hold.endpoint == endpoint);
        let is_new = is_caused && (cause != Cause::Unknown || (is_prompt && !self.declined.contains(&endpoint)));
        if !has_room || matches!(cause, Cause::Exit | Cause::Retry) || (is_repeat && !is_new) {
            shown.state = Fate::Blocked;
        }
        if self.log.len() >= MAX_REMEMBERED {
            let oldest = self.log.iter().position(|hold| hold.shown.state != Fate::Waiting);
            oldest.and_then(|at| self.log.remove(at));
        }
        self.last_id += 1;
        self.log.push_back(Hold {
            id: self.last_id,
            began: Instant::now(),
            shown,
            is_caused,
            is_told: false,
            endpoint,
        });
        &self.log[self.log.len() - 1]
    }

    pub fn end(&mut self, id: u64, fate: Fate) {
        let Some(hold) = self.log.iter_mut().find(|hold| hold.id == id) else { return };
        hold.shown.state = fate;
        match fate {
            Fate::Declined if self.declined.len() < MAX_REMEMBERED => drop(self.declined.insert(hold.endpoint.clone())),
            // What the page does next answers the same input.
            Fate::Approved if hold.is_caused => self.acted = Some(Instant::now()),
            _ => {}
        }
    }

    /// New input may mean anew what the person has declined.
    pub fn gave_input(&mut self, document: &str) {
        self.input_document = document.into();
        self.declined.retain(|endpoint| self.unprompted.get(endpoint).is_some_and(Unprompted::is_polled));
    }

    /// Those that input has caused since then, and that have not left.
    pub fn unsent_since(&self, start: Instant) -> impl Iterator<Item = &Hold> {
        self.log.iter().filter(move |hold| hold.began >= start && hold.is_caused && hold.shown.state != Fate::Approved)
    }

    pub fn is_asking(&self) -> bool {
        self.log.iter().any(|hold| hold.shown.state == Fate::Waiting)
    }

    pub fn give_ticket(&mut self, write: &Write, is_approved: bool) {
        self.tickets.truncate(MAX_REMEMBERED);
        let url = write.url.split('#').next().unwrap_or_default().into();
        self.tickets.push_front(Ticket { method: write.method.clone(), url, given: Instant::now(), is_approved });
    }

    /// Where the network shows the body, only the person's answer spares a write from being judged again.
    pub fn take_ticket(&mut self, write: &Write) -> bool {
        let url = write.url.split('#').next().unwrap_or_default();
        self.tickets.retain(|ticket| ticket.given.elapsed() < TICKET_LASTS);
        let at = self.tickets.iter().rposition(|ticket| ticket.method == write.method && ticket.url == url);
        at.and_then(|at| self.tickets.remove(at)).is_some_and(|ticket| ticket.is_approved || write.body.is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &str) -> Write {
        Write { method: "POST".into(), url: format!("https://mail.example/{path}"), ..Write::default() }
    }

    /// At `ask`. Gives whether input caused it, and whether the person is asked.
    fn hold(holds: &mut Holds, path: &str, cause: Cause) -> (bool, bool) {
        let shown = BlockedWrite { method: String::new(), url: String::new(), state: Fate::Waiting };
        let hold = holds.hold(&write(path), shown, cause, "inbox");
        (hold.is_caused, hold.shown.state == Fate::Waiting)
    }

    fn give_input(holds: &mut Holds) {
        holds.acted = Some(Instant::now());
        holds.gave_input("inbox");
    }

    #[test]
    fn polling_is_asked_about_once_and_leaves_room_for_what_input_causes() {
        let mut holds = Holds::default();
        assert_eq!(hold(&mut holds, "poll?1", Cause::Unknown), (false, true));
        assert_eq!(["poll?2", "poll/3"].map(|path| hold(&mut holds, path, Cause::Unknown)), [(false, false); 2]);
        let asked = (0..300).filter(|nth| hold(&mut holds, &"a".repeat(*nth), Cause::Unknown).1).count();
        assert_eq!((asked, holds.log.len()), (MAX_ROUTINE - 1, MAX_REMEMBERED));
        holds.end(1, Fate::Declined);
        give_input(&mut holds);
        assert_eq!(hold(&mut holds, "poll?3", Cause::Unknown), (false, false));
        assert_eq!(hold(&mut holds, "poll?4", Cause::Input), (true, true));
        assert_eq!(hold(&mut holds, "send", Cause::Unknown), (true, true));
    }

    #[test]
    fn a_retry_of_what_was_declined_is_not_asked_about_until_there_is_new_input() {
        let mut holds = Holds::default();
        give_input(&mut holds);
        assert_eq!(hold(&mut holds, "send", Cause::Input), (true, true));
        holds.end(1, Fate::Declined);
        assert_eq!(hold(&mut holds, "send", Cause::Unknown), (true, false));
        give_input(&mut holds);
        assert_eq!(hold(&mut holds, "send", Cause::Unknown), (true, true));
    }

    #[test]
    fn a_ticket_is_for_one_request() {
        let mut holds = Holds::default();
        holds.give_ticket(&write("send#top"), true);
        assert_eq!(["send?more", "send", "send"].map(|path| holds.take_ticket(&write(path))), [false, true, false]);
    }

    #[test]
    fn an_agents_own_input_is_never_taken_for_the_persons_however_late_the_page_hears_it() {
        let mut holds = Holds { acted: Some(Instant::now() - Duration::from_secs(9)), ..Holds::default() };
        holds.touched(Duration::from_secs(9));
        assert!(!holds.is_persons);
        holds.touched(Duration::from_secs(1));
        assert!(holds.is_persons);
    }
}

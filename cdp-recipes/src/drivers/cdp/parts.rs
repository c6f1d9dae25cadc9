//! What the tracker remembers for each of its concerns. The modules that have those concerns build on the tracker, so these lie below it.

use std::collections::VecDeque;

use futures::future::BoxFuture;
use tokio::sync::{oneshot, watch};
use tokio::time::Instant;

use crate::base::error::Result;
use crate::base::headers::Headers;
use crate::driver::requests::{Head, OwnRequest, Parts};
use crate::driver::traffic::claims::Claims;
use crate::driver::writes::Level;
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::streams::Stream;

#[derive(Default)]
pub struct Bodies {
    pub(crate) put_off: VecDeque<(Session, String)>,
    pub(crate) burst: usize,
    pub(crate) last_finish: Option<Instant>,
    pub(crate) collecting: bool,
    pub(crate) asked: watch::Sender<usize>,
}

#[derive(Default)]
pub struct Interception {
    /// Calls on a tab take turns, so there is one at most.
    pub(crate) own: Option<Own>,
    /// The latest one's key in the Network domain.
    pub(crate) own_key: String,
    pub(crate) mocking: bool,
    /// Requests that a mock sent elsewhere. Their further redirects must stay on granted sites too.
    pub(crate) redirected: VecDeque<String>,
    pub(crate) holding: Holding,
}

#[derive(Default)]
pub(crate) struct Holding {
    /// What the page script knows the tab by. Empty until writes are held.
    pub(crate) name: String,
    /// As the browser was last told.
    pub(crate) levels: Vec<(String, Level)>,
    /// The tab has been on a site below `full`, so a request to any host may be a write to hold.
    pub(crate) is_restricted: bool,
    pub(crate) parked: VecDeque<Parked>,
    /// The id and the headers of each that has been approved, until it comes again.
    pub(crate) approved: VecDeque<(String, Headers)>,
}

/// A request that has been made to fail, and whose failure is yet to come.
pub(crate) struct Parked {
    pub(crate) id: String,
    pub(crate) url: String,
    pub(crate) headers: Headers,
    pub(crate) answer: BoxFuture<'static, bool>,
}

pub(crate) struct Own {
    pub(crate) request: OwnRequest,
    /// The Origin that the browser will check the answer against.
    pub(crate) origin: Option<String>,
    pub(crate) head: Option<Result<Head, String>>,
    pub(crate) body_reader: Option<oneshot::Sender<Result<Parts>>>,
}

#[derive(Default)]
pub struct Tracing {
    pub(crate) is_on: bool,
    /// Gets the trace, and whether it is cut.
    pub(crate) reader: Option<oneshot::Sender<(Stream, bool)>>,
}

#[derive(Default)]
pub struct ServiceWorkers {
    pub(crate) attached: Vec<ServiceWorker>,
    /// Those that are not known to be the tab's.
    pub(crate) requests: Claims<HeldEvents>,
}

/// Each with its session, its method and its parameters.
pub type HeldEvents = Vec<(Session, String, String)>;

pub struct ServiceWorker {
    pub(crate) parent: Session,
    pub(crate) id: String,
    pub(crate) session: Session,
    pub(crate) site: String,
    /// It has yet to tell how many pages it serves.
    pub(crate) is_asked: bool,
}

/// A WebSocket's key and address, until its handshake tells whose it is.
pub type OpeningSockets = VecDeque<(String, String)>;

pub struct Worker {
    pub session: Session,
    /// The address whose grant it takes. Empty where it has none.
    pub(crate) site: String,
}

//! Pushes the state to whoever shows it. Each message is whole, so none can be missed.

use std::sync::Arc;
use std::time::Duration;

use futures::Stream;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use crate::state::gateway::Gateway;
use crate::surfaces::person::state::{self, Listings};

/// A longer silence tells the reader that the gateway is stalled.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// Not every change is announced, so an open page has the state looked at this often.
const PAGE_TICK: Duration = Duration::from_millis(100);
/// However fast the calls come.
const MIN_INTERVAL: Duration = Duration::from_millis(30);

/// For the dashboard and the popup. None says that nothing has changed.
pub fn states(gateway: Arc<Gateway>) -> impl Stream<Item = Option<Value>> {
    feed(gateway, true)
}

pub fn badges(gateway: Arc<Gateway>) -> impl Stream<Item = Option<Value>> {
    feed(gateway, false)
}

fn feed(gateway: Arc<Gateway>, is_whole: bool) -> impl Stream<Item = Option<Value>> {
    let next = move |(gateway, mut listings, sent): (Arc<Gateway>, Listings, Value)| async move {
        let due = Instant::now() + HEARTBEAT;
        loop {
            if !sent.is_null() {
                sleep(MIN_INTERVAL).await;
            }
            let change = gateway.next_change();
            let now = if is_whole {
                listings.renew(&gateway, if gateway.calls.are_working() { PAGE_TICK } else { HEARTBEAT }).await;
                state::state(&gateway, &listings)
            } else {
                state::badge(&gateway)
            };
            if now != sent || Instant::now() >= due {
                return Some(((now != sent).then(|| now.clone()), (gateway, listings, now)));
            }
            let _ = timeout(if is_whole { PAGE_TICK } else { due - Instant::now() }, change).await;
        }
    };
    futures::stream::unfold((gateway, Listings::default(), Value::Null), next)
}

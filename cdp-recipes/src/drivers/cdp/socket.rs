//! The transport to a debugging port.

use futures::future::{ok, ready};
use futures::{Sink, SinkExt, Stream, StreamExt};
use http::HeaderMap;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error as SocketError, Message};

use crate::base::error::{Code, Result};
use crate::drivers::cdp::connection::multiplexer::Connection;

impl Connection {
    /// The largest message that a transport should take. A screenshot of a tall page is one message.
    pub const MAX_MESSAGE_BYTES: usize = 256 << 20;

    /// Connects to a browser's `ws://` endpoint. A browser that asks its user first answers only after them.
    pub async fn open(url: &str) -> Result<Self> {
        Self::open_with(url, HeaderMap::new()).await
    }

    /// As [`Connection::open`], for a `ws://` or `wss://` endpoint that wants headers.
    pub async fn open_with(url: &str, headers: HeaderMap) -> Result<Self> {
        let (sink, texts) = open_socket(url, headers).await?;
        Ok(Self::over(sink, texts))
    }
}

async fn open_socket(
    url: &str,
    headers: HeaderMap,
) -> Result<(impl Sink<String> + use<>, impl Stream<Item = String> + use<>)> {
    let limit = Some(Connection::MAX_MESSAGE_BYTES);
    let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
    let connecting = async {
        let mut request = url.into_client_request()?;
        request.headers_mut().extend(headers);
        tokio_tungstenite::connect_async_with_config(request, Some(config), true).await
    };
    let (socket, _) = connecting.await.map_err(|cause| {
        // A hosted service has its key in the path or the query.
        let url = url::Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        let is_declined = matches!(&cause, SocketError::Http(reply) if reply.status() == 403);
        let reason = if is_declined { "the person or the browser declined".into() } else { cause.to_string() };
        let error = Code::BrowserNotConnected.error(format!("Cannot connect to {url}: {reason}."));
        error.with("declined", is_declined.then_some(true))
    })?;
    let (sink, stream) = socket.split();
    let texts = stream
        .take_while(|message| ready(message.is_ok()))
        .filter_map(|message| ready(if let Ok(Message::Text(text)) = message { Some(text.to_string()) } else { None }));
    let frame = |text: String| if text.is_empty() { Message::Pong(Default::default()) } else { Message::text(text) };
    Ok((sink.with(move |text| ok::<_, SocketError>(frame(text))), texts))
}

/// Answers each message with an empty pong. Firefox holds a message back until the one before is acknowledged,
/// which a silent receiver does only after 40 ms.
pub async fn open_acknowledging(url: &str) -> Result<(impl Sink<String> + use<>, impl Stream<Item = String> + use<>)> {
    let (sink, texts) = open_socket(url, HeaderMap::new()).await?;
    let (commands, queued) = futures::channel::mpsc::channel(16);
    tokio::spawn(async { drop(queued.map(Ok).forward(sink).await) });
    let mut pongs = commands.clone();
    Ok((commands, texts.inspect(move |_| drop(pongs.try_send(String::new())))))
}

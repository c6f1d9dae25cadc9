//! Things to do to one browser page, also in a hidden tab.
//!
//! Open a [`Connection`], attach a [`Page`], [`Page::begin`] a [`Call`], and run recipes as its methods.
//! A recipe's options implement `Default` and `Deserialize`; its reply implements `Serialize`.

mod aim;
mod bidi;
mod call;
mod cdp;
mod click;
mod clipboard;
mod dialog;
mod drag;
mod driver;
mod error;
mod eval;
mod fetch;
mod field;
mod fill;
mod hang;
mod headers;
mod input;
mod inspect;
mod json;
mod keyboard;
mod locate;
mod mark;
mod media;
mod navigate;
mod page;
mod paint;
mod pdf;
mod popup;
mod portrait;
mod press;
mod raw;
mod read;
mod refs;
mod screenshot;
mod script;
mod scripting;
mod scroll;
mod select;
mod session;
mod settle;
mod snapshot;
mod switch;
mod tracking;
mod traffic;
mod typing;
mod upload;
mod wait;
mod webmcp;

pub use bidi::{Bidi, BidiTab};
pub use call::{Approval, Call, Guard, Pressable, Terms};
pub use cdp::{Connection, Listener, Session};
pub use clipboard::Clipboard;
pub use driver::DriverKind;
pub use error::{Code, Error, Result};
pub use fetch::Sink;
pub use mark::Mark;
pub use page::{Memory, Page, Settings, Sites};
pub use popup::Popup;
pub use scripting::Scripting;
pub use traffic::secrets::is_secret_name;

/// What each recipe takes.
pub mod options {
    pub use crate::click::Click;
    pub use crate::dialog::AnswerDialog;
    pub use crate::drag::Drag;
    pub use crate::eval::Eval;
    pub use crate::fetch::{Download, Source};
    pub use crate::fill::Fill;
    pub use crate::locate::Target;
    pub use crate::media::Media;
    pub use crate::pdf::Pdf;
    pub use crate::press::Press;
    pub use crate::read::{Links, Read};
    pub use crate::screenshot::Screenshot;
    pub use crate::scroll::Scroll;
    pub use crate::select::Select;
    pub use crate::session::ReadSession;
    pub use crate::snapshot::{Find, Snapshot};
    pub use crate::traffic::{console::Console, har::Har, mock::Mock, network::Network, replay::Replay};
    pub use crate::typing::Type;
    pub use crate::upload::Upload;
    pub use crate::wait::Wait;
    pub use crate::webmcp::WebMcp;
}

/// The replies that a caller needs to name.
pub mod replies {
    pub use crate::driver::{Download, DownloadState};
    pub use crate::fetch::{Downloaded, Fetched};
    pub use crate::navigate::{Location, Navigated};
    pub use crate::screenshot::Picture;
    pub use crate::settle::Followed;
    pub use crate::traffic::{console::Logged, har::Archive, mock::Mocked, network::Recorded};
}

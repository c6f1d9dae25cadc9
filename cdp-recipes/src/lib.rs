//! Things to do to one browser page, also in a hidden tab.
//!
//! Open a [`Connection`], attach a [`Page`], [`Page::begin`] a [`Call`], and run recipes as its methods.
//! A recipe's options implement `Default` and `Deserialize`; its reply implements `Serialize`.

mod base;
mod call;
mod driver;
mod drivers;
mod element;
mod page;
mod recipes;

pub use crate::base::error::{Code, Error, Result};
pub use crate::base::known::KnownSecrets;
pub use crate::base::progress::{Delivery, Progress};
pub use crate::base::secrets::{is_secret_header, is_secret_name, masked_url};
pub use crate::call::Call;
pub use crate::driver::capability::{Capability, DriverKind};
pub use crate::driver::clipboard::Clipboard;
pub use crate::driver::events::Popup;
pub use crate::driver::settings::{Settings, Sites};
pub use crate::driver::writes::{HeldWrite, Level, Scene, Write};
pub use crate::drivers::bidi::tracker::{Bidi, BidiTab};
pub use crate::drivers::cdp::connection::multiplexer::{Connection, Listener, Session};
pub use crate::drivers::scripting::driver::Scripting;
pub use crate::page::attached::Page;
pub use crate::page::marks::Mark;
pub use crate::page::memory::Memory;
pub use crate::page::refs::{last_ref, skip_refs_to};
pub use crate::page::terms::{Approval, Guard, Pressable, Terms};
pub use crate::recipes::files::transfer::Sink;
pub use crate::recipes::traffic::recording::Recording;

/// What each recipe takes.
pub mod options {
    pub use crate::element::locate::Target;
    pub use crate::recipes::development::emulate::Emulate;
    pub use crate::recipes::development::timeline::Timeline;
    pub use crate::recipes::development::vitals::Vitals;
    pub use crate::recipes::files::download::{Download, Source};
    pub use crate::recipes::files::media::Media;
    pub use crate::recipes::files::pdf::Pdf;
    pub use crate::recipes::files::session::ReadSession;
    pub use crate::recipes::files::upload::Upload;
    pub use crate::recipes::input::click::{Click, Hover};
    pub use crate::recipes::input::dialog::AnswerDialog;
    pub use crate::recipes::input::drag::Drag;
    pub use crate::recipes::input::eval::Eval;
    pub use crate::recipes::input::fill::Fill;
    pub use crate::recipes::input::press::Press;
    pub use crate::recipes::input::scroll::Scroll;
    pub use crate::recipes::input::select::Select;
    pub use crate::recipes::input::typing::Type;
    pub use crate::recipes::input::webmcp::WebMcp;
    pub use crate::recipes::seeing::extract::request::Extract;
    pub use crate::recipes::seeing::read::{Links, Read};
    pub use crate::recipes::seeing::screenshot::Screenshot;
    pub use crate::recipes::seeing::snapshot::take::{Find, Snapshot};
    pub use crate::recipes::seeing::wait::Wait;
    pub use crate::recipes::traffic::console::Console;
    pub use crate::recipes::traffic::har::Har;
    pub use crate::recipes::traffic::mock::Mock;
    pub use crate::recipes::traffic::network::Network;
    pub use crate::recipes::traffic::replay::Replay;
}

/// The replies that a caller needs to name.
pub mod replies {
    pub use crate::driver::events::{Download, DownloadState};
    pub use crate::page::settle::Followed;
    pub use crate::recipes::development::emulate::Emulated;
    pub use crate::recipes::development::vitals::Measured;
    pub use crate::recipes::files::download::Downloaded;
    pub use crate::recipes::files::transfer::Fetched;
    pub use crate::recipes::navigation::navigate::{Location, Navigated};
    pub use crate::recipes::seeing::extract::request::Extracted;
    pub use crate::recipes::seeing::read::Reading;
    pub use crate::recipes::seeing::screenshot::Picture;
    pub use crate::recipes::traffic::console::Logged;
    pub use crate::recipes::traffic::har::Archive;
    pub use crate::recipes::traffic::mock::Mocked;
    pub use crate::recipes::traffic::network::Recorded;
}

//! TODO

use cdp_recipes::DriverKind;

use crate::access::grant::Reach;

/// What the pipeline must know of an action.
#[derive(Clone, Copy)]
pub struct Facts {
    pub reach: Reach,
    /// Another agent's claim refuses it, and so does an ambiguous tab.
    pub writes: bool,
    /// Its reply tells what followed.
    pub acts: bool,
    /// It may press a button, so it takes `force`.
    pub presses: bool,
    /// Its reply is mostly what a page gave.
    pub quotes: bool,
    pub needs_extension: bool,
    /// The drivers that cannot do it.
    pub lacking: &'static [DriverKind],
    /// The fields that name files to read or write.
    pub paths: &'static [&'static str],
}

impl Facts {
    pub const READS: Self = Self {
        reach: Reach::Granted,
        writes: false,
        acts: false,
        presses: false,
        quotes: true,
        needs_extension: false,
        lacking: &[],
        paths: &[],
    };
    pub const WRITES: Self = Self { writes: true, quotes: false, ..Self::READS };
    pub const ACTS: Self = Self { acts: true, ..Self::WRITES };
    pub const PRESSES: Self = Self { presses: true, ..Self::ACTS };

    /// The extension's scripting sees and does only what a page's own script could.
    pub const fn beyond_scripts(self) -> Self {
        Self { lacking: &[DriverKind::Scripting], ..self }
    }

    pub const fn only_by_cdp(self) -> Self {
        Self { lacking: &[DriverKind::Scripting, DriverKind::Bidi], ..self }
    }

    pub const fn quoting(self) -> Self {
        Self { quotes: true, ..self }
    }

    pub const fn on(self, reach: Reach) -> Self {
        Self { reach, quotes: self.quotes && !matches!(reach, Reach::Gateway | Reach::AnyTab), ..self }
    }
}

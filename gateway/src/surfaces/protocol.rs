//! The headers and limits that the gateway and its own clients must agree on.

pub const MAX_BODY_BYTES: usize = 8 << 20;

pub const TOKEN: &str = "x-abb-token";

pub const AGENT: &str = "x-abb-agent";

pub const PERSON: &str = "x-abb-person";

/// Which of this program's own clients is calling, for the audit log.
pub const VIA: &str = "x-abb-via";

/// The working folder of the CLI or `abb mcp`, in hex. It counts only beside the person's key.
pub const FOLDER: &str = "x-abb-folder";

/// A name for this call's transfer, by which `GET /progress?transfer=` tells of it.
pub const TRANSFER: &str = "x-abb-transfer";

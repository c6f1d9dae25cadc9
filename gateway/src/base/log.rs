//! TODO

use cdp_recipes::Result;
use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};

use crate::base::home::{Home, private_append};

pub const LOG: &str = "gateway.log";

const MAX_BYTES: usize = 5 << 20;

const OLD_FILES: usize = 3;

pub type Rotating = FileRotate<AppendCount>;

pub fn rotating(home: &Home, name: &str) -> Result<Rotating> {
    // The library would not say why it cannot open the file.
    home.open(name)?;
    let limit = ContentLimit::BytesSurpassed(MAX_BYTES);
    Ok(FileRotate::new(home.path(name), AppendCount::new(OLD_FILES), limit, Compression::None, Some(private_append())))
}

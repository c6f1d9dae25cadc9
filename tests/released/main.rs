//! What release 0.1.0 (commit 7f38ca9) promised to programs, and what it left on people's disks. Each later release
//! must keep all of it, so nothing here is ever edited to make a test pass.

mod home;
mod interface;
mod rust;

//! What a caller asks for, by family. Each recipe is a function over a `Context`, with its options and its reply.

pub mod development;
pub mod files;
pub mod input;
pub mod navigation;
pub mod seeing;
pub mod traffic;

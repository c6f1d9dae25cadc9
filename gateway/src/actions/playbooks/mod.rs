//! Recording, listing and running playbooks.

pub mod declarations;
mod each;
mod record;
mod replay;

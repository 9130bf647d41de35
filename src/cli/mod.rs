//! The commands.

mod status;

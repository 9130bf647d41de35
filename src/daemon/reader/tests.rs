//! The reader on real files, with a clock that the test holds and no threads.

mod files;
mod model;
mod node;
mod time;
mod writer;

//! The reader on real files, with a clock that the test holds and no threads.

mod crowds;
mod files;
mod model;
mod node;
mod saves;
mod storage;
mod time;
mod unavailable;
mod writer;

//! Settings, from the file and the flags.

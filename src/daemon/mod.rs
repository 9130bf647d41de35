//! Wires the stages into a running daemon.

mod systemd;

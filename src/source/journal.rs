//! Follows a systemd unit through `journalctl`, and resumes by cursor.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, TryRecvError};
use std::thread;

use serde::{Deserialize, Serialize};

use super::wake::Bell;
use super::{SourceStatus, component_of_program};
use crate::time::Span;

/// On the very first start: enough to see a storm that is under way.
const FIRST_RECORDS: &str = "--lines=2000";
const RETRY_AFTER: Span = Span::seconds(5);
const CHUNK_BYTES: usize = 64 << 10;
const MAX_RECORD_BYTES: u64 = 2 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Saved {
    /// The last record that was handed out.
    last: Option<String>,
    /// A record at or before the start of the oldest entry that was unfinished then.
    unfinished_from: Option<String>,
}

/// Whole records, as JSON lines.
pub struct Records {
    pub bytes: Vec<u8>,
    /// They were handed out before a restart, and end in an unfinished entry.
    pub again: bool,
}

enum Output {
    Records(Vec<u8>),
    Complaint(String),
}

struct Process {
    child: Child,
    output: mpsc::Receiver<Output>,
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have exited already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Journal {
    pub unit: String,
    pub gaps: u64,
    pub directory: Option<PathBuf>,
    from_start: bool,
    position: Saved,
    process: Option<Process>,
    started_at: Option<Span>,
    /// The record that journalctl was told to start at, until its first has arrived.
    expected: Option<String>,
    /// What is left of a chunk in which a replay ended.
    rest: Option<Vec<u8>>,
    /// The first cursor and the length of the latest chunks, as far back as an entry is unfinished.
    chunks: VecDeque<(String, u64)>,
    error: Option<String>,
    bell: Bell,
}

fn journalctl(unit: &str, directory: Option<&Path>) -> Command {
    let mut command = Command::new("journalctl");
    command.args([
        "--no-pager",
        "--all",
        "--output=json",
        "--output-fields=MESSAGE,SYSLOG_IDENTIFIER,_SYSTEMD_UNIT",
    ]);
    command
        .arg(format!("--unit={unit}"))
        .args(directory.into_iter().flat_map(|folder| [Path::new("--directory"), folder]));
    command.env_remove("NOTIFY_SOCKET").stdin(Stdio::null());
    command
}

fn cannot_run(error: &io::Error) -> String {
    format!("cannot run journalctl: {error}")
}

/// Whether a unit has a record that we may read.
pub fn probe(unit: &str, directory: Option<&Path>) -> Result<String, String> {
    let output = journalctl(unit, directory).arg("--lines=1").output().map_err(|error| cannot_run(&error))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    match (cursor(&output.stdout), complaint.lines().next()) {
        (Some(_), _) => Ok(format!("journal:{unit}")),
        (None, complaint) => {
            Err(format!("journal:{unit}: {}", complaint.unwrap_or("the unit has logged nothing")))
        }
    }
}

impl Journal {
    pub fn new(
        unit: &str,
        directory: Option<PathBuf>,
        position: Saved,
        from_start: bool,
        bell: Bell,
    ) -> Self {
        let (unit, chunks) = (unit.to_owned(), VecDeque::new());
        Self {
            unit,
            gaps: 0,
            directory,
            from_start,
            position,
            process: None,
            started_at: None,
            expected: None,
            rest: None,
            chunks,
            error: None,
            bell,
        }
    }

    pub fn component(&self) -> &str {
        component_of_program(&self.unit).unwrap_or(&self.unit)
    }

    pub fn status(&self) -> SourceStatus {
        let (name, component) = (format!("journal:{}", self.unit), self.component().to_owned());
        SourceStatus { name, component, lag_bytes: 0, error: self.error.clone() }
    }

    /// Forgets the chunks before the last `unfinished` bytes.
    pub fn settle(&mut self, unfinished: u64) {
        let mut kept: u64 = self.chunks.iter().map(|(_, length)| length).sum();
        while let Some(&(_, length)) = self.chunks.front().filter(|(_, length)| kept - length >= unfinished) {
            self.chunks.pop_front();
            kept -= length;
        }
    }

    pub fn save(&self) -> Saved {
        let oldest = self.chunks.front().map(|(first, _)| first.clone());
        Saved {
            last: self.position.last.clone(),
            unfinished_from: self.position.unfinished_from.clone().or(oldest),
        }
    }

    /// The next records that have arrived. Starts journalctl if it is not running.
    pub fn read(&mut self, now: Span) -> Option<Records> {
        let (first, mut bytes) = loop {
            let mut bytes = self.rest.take().or_else(|| self.receive(now))?;
            self.check_our_place(&mut bytes);
            if let Some(first) = cursor(&bytes) {
                break (first.to_owned(), bytes);
            }
        };
        let again = self.position.unfinished_from.is_some();
        if again {
            let mut records = bytes.split_inclusive(|&byte| byte == b'\n');
            if records.any(|record| cursor(record) == self.position.last.as_deref()) {
                let rest: Vec<u8> = records.flatten().copied().collect();
                bytes.truncate(bytes.len() - rest.len());
                (self.rest, self.position.unfinished_from) = ((!rest.is_empty()).then_some(rest), None);
            }
        } else {
            let last = bytes.rsplit(|&byte| byte == b'\n').find_map(cursor);
            self.position.last = last.map(String::from).or(self.position.last.take());
        }
        self.chunks.push_back((first, bytes.len() as u64));
        Some(Records { bytes, again })
    }

    /// journalctl starts at a record that we have seen, since `--after-cursor` would not tell us if
    /// that one, and who knows how many more, had been vacuumed.
    fn check_our_place(&mut self, records: &mut Vec<u8>) {
        let Some(expected) = self.expected.take() else { return };
        if cursor(records) != Some(&expected) {
            tracing::warn!(
                "lines of journal:{} may be lost: the journal no longer holds our place",
                self.unit
            );
            self.gaps += 1;
            self.position.unfinished_from = None;
        } else if self.position.unfinished_from.is_none() {
            records.drain(..memchr::memchr(b'\n', records).map_or(0, |newline| newline + 1));
        }
    }

    fn receive(&mut self, now: Span) -> Option<Vec<u8>> {
        if self.process.is_none() && self.started_at.is_none_or(|started| now - started >= RETRY_AFTER) {
            self.started_at = Some(now);
            self.process = self.start().inspect_err(|error| self.fail(cannot_run(error))).ok();
        }
        loop {
            match self.process.as_ref()?.output.try_recv() {
                Ok(Output::Records(bytes)) => {
                    self.error = None;
                    return Some(bytes);
                }
                Ok(Output::Complaint(text)) => self.fail(format!("journalctl: {text}")),
                Err(TryRecvError::Empty) => return None,
                Err(TryRecvError::Disconnected) => {
                    self.process = None;
                    self.fail(self.error.clone().unwrap_or_else(|| "journalctl has exited".to_owned()));
                }
            }
        }
    }

    fn fail(&mut self, error: String) {
        if self.error.as_ref() != Some(&error) {
            tracing::warn!("journal:{}: {}; will keep trying", self.unit, error.escape_debug());
        }
        self.error = Some(error);
    }

    fn start(&mut self) -> io::Result<Process> {
        let mut command = journalctl(&self.unit, self.directory.as_deref());
        // Without --merge, following starts at the current boot, and would skip the lines before a reboot.
        command.args(["--follow", "--merge"]);
        self.expected = self.position.unfinished_from.clone().or_else(|| self.position.last.clone());
        match &self.expected {
            Some(first) => command.args(["--no-tail", "--cursor", first]),
            None => command.arg(if self.from_start { "--no-tail" } else { FIRST_RECORDS }),
        };
        let (sender, output) = mpsc::sync_channel(16);
        let mut process =
            Process { child: command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?, output };
        let (stdout, stderr) =
            process.child.stdout.take().zip(process.child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (complaints, bell) = (sender.clone(), self.bell.clone());
        thread::Builder::new().spawn(move || pump(stdout, &sender, &bell))?;
        thread::Builder::new().spawn(move || {
            // The first line says what is wrong, and the rest is advice.
            let mut stderr = BufReader::new(stderr);
            let mut first = String::new();
            if stderr.by_ref().take(300).read_line(&mut first).is_ok_and(|length| length > 0) {
                let _ = complaints.send(Output::Complaint(first.trim().to_owned()));
            }
            io::copy(&mut stderr, &mut io::sink())
        })?;
        Ok(process)
    }
}

/// Passes on whole records, as many at a time as have arrived. One that is too long loses its end.
fn pump(stdout: ChildStdout, sender: &mpsc::SyncSender<Output>, bell: &Bell) -> io::Result<()> {
    let mut stdout = BufReader::with_capacity(CHUNK_BYTES, stdout);
    let mut chunk = Vec::new();
    loop {
        let length = stdout.by_ref().take(MAX_RECORD_BYTES).read_until(b'\n', &mut chunk)?;
        if length as u64 == MAX_RECORD_BYTES && !chunk.ends_with(b"\n") {
            stdout.skip_until(b'\n')?;
            chunk.push(b'\n');
        } else if length == 0 || !chunk.ends_with(b"\n") {
            return Ok(());
        }
        if stdout.buffer().is_empty() || chunk.len() >= CHUNK_BYTES {
            bell.ring();
            sender.send(Output::Records(std::mem::take(&mut chunk))).map_err(io::Error::other)?;
            bell.ring();
        }
    }
}

/// The first cursor in some records. Inside a message the quotes would be escaped.
fn cursor(records: &[u8]) -> Option<&str> {
    const KEY: &[u8] = b"\"__CURSOR\"";
    let after_key = &records[memchr::memmem::find(records, KEY)? + KEY.len()..];
    str::from_utf8(after_key.split(|&byte| byte == b'"').nth(1)?).ok()
}

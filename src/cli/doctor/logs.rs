//! Finds a node's logs for `doctor`, and takes the end of each, so that a long history takes no longer.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{MemfdFlags, memfd_create};

use crate::settings::Settings;
use klogwatch_model::{LogName, Programs, Span, Tier};
use klogwatch_node::{Inspection, Root};
use klogwatch_report::Report;
use klogwatch_source::bundle::plain_file;
use klogwatch_source::journal;
use klogwatch_source::log_name;
use klogwatch_source::replay::Input;
use klogwatch_source::tail::{Selection, is_wanted_pod_log, usual_pod_logs};

const JOURNAL_SPAN: Span = Span::minutes(6 * 60);
const MAX_LOG_BYTES: u64 = 12 << 20;
/// For a pod outside the control plane, of which a node has dozens.
const MAX_POD_BYTES: u64 = 1 << 20;
/// Where a node with no journal has its units' lines, and the kernel's. The first holds all that the others do.
const SYSTEM_LOGS: [&[&str]; 2] = [
    &["syslog"],
    &["messages", "daemon.log", "kubelet.log", "containerd.log"],
];

#[derive(Default)]
pub struct Logs {
    pub inputs: Vec<Input>,
    /// The journal's records and the ends of long logs. They are in memory, since the disk may be full.
    excerpts: Vec<(Arc<str>, File)>,
    /// A long log is not cut to its end.
    is_whole: bool,
}

impl Logs {
    pub fn find(settings: &Settings, inspection: &mut Inspection) -> Self {
        Self::default().with_those_of(settings, inspection)
    }

    /// The same logs from their start, so that a line's number is its number in the file.
    pub fn whole(settings: &Settings) -> Self {
        let logs = Self {
            is_whole: true,
            ..Self::default()
        };
        logs.with_those_of(settings, &mut Inspection::default())
    }

    fn with_those_of(self, settings: &Settings, inspection: &mut Inspection) -> Self {
        let (mut logs, root) = (self, Root::new(&settings.root));
        // An absolute link means the node's root. Docker's logs are such links, and so may be their folders.
        let locate = |path: &Path| match path.strip_prefix(&settings.root) {
            Ok(on_node) => root.locate(on_node),
            Err(_) => Ok(path.to_owned()),
        };
        let usual = settings.log_root();
        let settings = &Settings {
            log_root: Some(locate(&usual).unwrap_or(usual)),
            ..settings.clone()
        };
        let found = settings.selection().find();
        inspection.unchecked.extend(
            found
                .problems
                .into_iter()
                .map(|(path, why)| (path.display().to_string(), why)),
        );
        let mut paths = Vec::from_iter(found.files);
        paths.extend(behind_linked_pods(settings, &paths, locate, inspection));

        let has_journal = logs.add_journal(settings, inspection);
        let present = |names: &[&str]| {
            let paths = names.iter().map(|name| settings.log_root().join(name));
            Some(paths.filter(|path| path.is_file()).collect::<Vec<_>>())
                .filter(|paths| !paths.is_empty())
        };
        if !has_journal {
            paths.extend(
                SYSTEM_LOGS
                    .into_iter()
                    .find_map(present)
                    .unwrap_or_default(),
            );
        }

        paths.sort();
        paths.dedup();
        let before = logs.inputs.len();
        for path in paths {
            let added = locate(&path).and_then(|real| logs.add_file(real, log_name(&path)));
            inspection.read(&path.to_string_lossy(), added);
        }
        inspection.count(
            logs.inputs.len() - before,
            &format!("log{{s}} in {}", settings.log_root().display()),
        );
        logs
    }

    fn add_journal(&mut self, settings: &Settings, inspection: &mut Inspection) -> bool {
        let Some(query) = settings.node_journal() else {
            return false;
        };
        let log = LogName {
            file: query.name().into(),
            component: query.name(),
            ..LogName::default()
        };
        let records = journal::recent(&query, JOURNAL_SPAN).map_err(io::Error::other);
        let Some(records) = inspection
            .read(&query.name(), records)
            .filter(|records| !records.is_empty())
        else {
            return false;
        };
        inspection.count(
            memchr::memchr_iter(b'\n', &records).count(),
            "record{s} at the end of the journal",
        );
        inspection
            .read(&query.name(), self.add_excerpt(&records[..], log))
            .is_some()
    }

    fn add_file(&mut self, path: PathBuf, log: LogName) -> io::Result<()> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let (mut file, modified) = (
            BufReader::new(File::open(&path)?),
            metadata.modified().ok().map(Into::into),
        );
        let is_ordinary_pod =
            log.pod.is_some() && Programs::built_in().tier(&log.component) == Tier::Other;
        let limit = if is_ordinary_pod {
            MAX_POD_BYTES
        } else {
            MAX_LOG_BYTES
        };
        if metadata.len() > limit && !self.is_whole {
            file.seek(SeekFrom::Start(metadata.len() - limit))?;
            file.skip_until(b'\n')?;
            self.add_excerpt(file.take(limit), log)?.modified = modified;
        } else {
            self.inputs.push(plain_file(path, log)?);
        }
        Ok(())
    }

    fn add_excerpt(&mut self, mut text: impl Read, log: LogName) -> io::Result<&mut Input> {
        let mut copy = File::from(memfd_create("excerpt", MemfdFlags::CLOEXEC)?);
        io::copy(&mut text, &mut copy)?;
        let path = Path::new("/proc/self/fd").join(copy.as_raw_fd().to_string());
        self.excerpts.push((Arc::clone(&log.file), copy));
        Ok(self.inputs.push_mut(plain_file(path, log)?))
    }

    /// An excerpt's line numbers are not its log's.
    pub fn unnumber(&self, report: &mut Report) {
        let is_excerpt = |name: &str| self.excerpts.iter().any(|(file, _)| **file == *name);
        let of_incidents = report.incidents.iter_mut().flat_map(|it| &mut it.evidence);
        let of_diagnosis = report.diagnosis.iter_mut().flat_map(|it| &mut it.evidence);
        for evidence in of_incidents
            .chain(of_diagnosis)
            .chain(&mut report.last_words)
        {
            evidence.line.take_if(|_| is_excerpt(&evidence.file));
        }
        for pattern in &mut report.patterns {
            pattern.line.take_if(|_| is_excerpt(&pattern.file));
        }
    }
}

/// The pods' logs where `pods` is a link, under the names that they have on the node.
fn behind_linked_pods(
    settings: &Settings,
    flat: &[PathBuf],
    locate: impl Fn(&Path) -> io::Result<PathBuf>,
    inspection: &mut Inspection,
) -> Vec<PathBuf> {
    let link = settings.log_root().join("pods");
    if !link.is_symlink() || !settings.logs.is_empty() {
        return Vec::new();
    }
    let Ok(folder) = locate(&link) else {
        let reason = "unchecked: it is a link to a folder that is not here".to_owned();
        inspection
            .unchecked
            .push((link.display().to_string(), reason));
        return Vec::new();
    };
    let selection = Selection {
        globs: usual_pod_logs(&folder),
        ..settings.selection()
    };
    let flat = Vec::from_iter(flat.iter().map(|path| log_name(path).component));
    let logs = selection.find().files.into_iter();
    let as_named = logs.filter_map(|log| Some(link.join(log.strip_prefix(&folder).ok()?)));
    as_named
        .filter(|log| is_wanted_pod_log(log, &flat))
        .collect()
}

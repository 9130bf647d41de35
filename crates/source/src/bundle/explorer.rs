//! Goes through one file from the front, takes off its layers, and finds the logs inside.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use super::form::{Form, Layer, MAGIC_BYTES};
use super::found_logs::{Found, FoundLogs, Item};
use super::limits::{Allowance, Limit, MAX_LAYERS, is_limit};
use super::peek::{Peek, drain};
use super::reorder::Reorder;
use super::sections::Markers;
use super::skipped::Reason;
use super::start::{HEAD_BYTES, Start};
use super::{layout, unwanted, zip};
use crate::place::{Step, transcoded};
use crate::progress::Progress;
use crate::read_ahead::ReadAhead;
use crate::reason;
use crate::replay::Size;
use klogwatch_model::Time;

/// Archives that keep no times give one of the 1970s or 1980s.
const EARLIEST_SECONDS: u64 = 1_000_000_000;
/// A larger file is decompressed by a thread of its own, while this one looks at what comes out.
const LARGE_FILE_BYTES: u64 = 1 << 20;

pub struct FileExplorer<'f> {
    pub found_logs: &'f mut FoundLogs,
    pub allowance: Allowance,
    pub progress: &'f Arc<Progress>,
}

impl FileExplorer<'_> {
    pub fn visit(&mut self, item: &Item, bytes: &mut dyn Read) -> io::Result<()> {
        let mut bytes = Peek::new(bytes);
        let magic = bytes.peek(MAGIC_BYTES);
        if let Some(reason) = unwanted::by_magic(magic) {
            self.found_logs.skip(&item.name, reason);
            return Ok(());
        }
        let Some(layer) = Layer::of(magic) else {
            return self.text(item, &mut bytes);
        };
        let item = Item {
            layers: item.layers + 1,
            ..item.clone()
        };
        let inside = |step| Item {
            place: item.place.then(step),
            ..item.clone()
        };
        match layer {
            Layer::Marked => self.text(&inside(Step::Transcode), &mut Peek::new(transcoded(bytes))),
            _ if item.layers > MAX_LAYERS => Err(Limit::Layers.into()),
            Layer::Compressed(codec)
                if item.layers == 1 && item.file_bytes > Some(LARGE_FILE_BYTES) =>
            {
                let inner = inside(Step::Decompress(codec));
                let (place, progress) = (inner.place.clone(), Arc::clone(self.progress));
                let text = ReadAhead::start(move || place.open(Some(&progress)), Duration::MAX)?;
                self.visit(&inner, &mut self.allowance.charge(text))
            }
            Layer::Compressed(codec) => self.visit(
                &inside(Step::Decompress(codec)),
                &mut self.allowance.charge(codec.decoder(bytes)),
            ),
            // The checksum of the compression around it comes last.
            Layer::Tar => self
                .tar(&item, &mut bytes)
                .and_then(|()| drain(&mut bytes).map(drop)),
            Layer::Zip => self.zip(&item, &mut bytes),
        }
    }

    fn tar(&mut self, archive: &Item, bytes: &mut Peek<'_>) -> io::Result<()> {
        for entry in tar::Archive::new(bytes).entries()? {
            let mut entry = entry?;
            let slice = Step::Slice {
                offset: entry.raw_file_position(),
                length: entry.size(),
            };
            let mut item = member(
                archive,
                &String::from_utf8_lossy(&entry.path_bytes()),
                slice,
            );
            let seconds = entry
                .header()
                .mtime()
                .ok()
                .filter(|&seconds| seconds > EARLIEST_SECONDS);
            item.modified = seconds
                .map(|seconds| Time::from_seconds(seconds.cast_signed()))
                .or(item.modified);
            self.found_logs.skips.count_entry()?;
            match entry.header().entry_type() {
                tar::EntryType::Regular | tar::EntryType::Continuous => {
                    let outcome = self.entry(&item, &mut entry);
                    self.note_damage(&item, outcome)?;
                }
                tar::EntryType::Symlink | tar::EntryType::Link => {
                    if let Ok(Some(target)) = entry.link_name() {
                        self.found_logs.links.add(&item.name, &target);
                    }
                    self.found_logs.skip(&item.name, Reason::Link)
                }
                tar::EntryType::GNUSparse => self.found_logs.skip(&item.name, Reason::Sparse),
                _ => {}
            }
        }
        Ok(())
    }

    fn zip(&mut self, archive: &Item, bytes: &mut Peek<'_>) -> io::Result<()> {
        while let Some(entry) = zip::next(bytes)? {
            let (offset, first) = (bytes.position, self.found_logs.logs.len());
            let mut item = member(archive, &entry.name, Step::from(offset));
            if entry.is_deflated() {
                item.place = item.place.then(Step::Inflate);
            }
            self.found_logs.skips.count_entry()?;
            let outcome = entry.read(bytes, |content| {
                let mut content = self.allowance.charge(content);
                if !entry.name.ends_with('/') {
                    self.entry(&item, &mut content)?;
                }
                drain(&mut content).map(drop)
            });
            self.found_logs
                .bound(first, &archive.place, bytes.position - offset);
            self.note_damage(&item, outcome)?;
        }
        if bytes.peek(1).is_empty() {
            self.found_logs
                .skip(&archive.name, Reason::Damaged("its end is missing".into()));
        }
        Ok(())
    }

    /// A file in a folder, or a member of an archive.
    pub fn entry(&mut self, item: &Item, bytes: &mut dyn Read) -> io::Result<()> {
        let is_clue = self.found_logs.bundle_metadata.read(&item.name, bytes)?;
        match unwanted::by_name(item.inner_path()).or(is_clue.then_some(Reason::NoLog)) {
            Some(reason) => self.found_logs.skip(&item.name, reason),
            None => self.visit(item, bytes)?,
        }
        Ok(())
    }

    fn note_damage(&mut self, item: &Item, outcome: io::Result<()>) -> io::Result<()> {
        match outcome {
            Err(error) if !is_limit(&error) => self
                .found_logs
                .skip(&item.name, Reason::Damaged(reason(&error))),
            other => other?,
        }
        Ok(())
    }

    fn text(&mut self, item: &Item, text: &mut Peek<'_>) -> io::Result<()> {
        let head = text.peek(HEAD_BYTES);
        let (start, own) = (
            Start::of(head),
            layout::name(&item.name, &self.found_logs.bundle_metadata).log,
        );
        let form = Form::of(head, &start);
        let is_log = unwanted::is_named_as_log(&item.name);
        let unwanted = unwanted::by_content(head, &start, is_log).filter(|_| !item.is_given());
        if unwanted == Some(Reason::Link) {
            self.found_logs
                .links
                .add(&item.name, String::from_utf8_lossy(head).as_ref().as_ref());
        }
        let whole = |size| Found::new(item, own.clone(), start.clone(), size);
        let logs_before = self.found_logs.logs.len();
        match (form, unwanted) {
            (Form::Export(export), _) => {
                Reorder::new(item, &own, self.found_logs).export(text, export)?
            }
            (Form::Sections(markers), _) => {
                let has_markers = markers.split(item, &own, text, self.found_logs)?;
                match item.file_bytes.filter(|_| item.is_given()) {
                    _ if self.found_logs.logs.len() > logs_before => {}
                    // All that minikube has of a node that is down is its own log.
                    Some(bytes) if !has_markers || markers == Markers::Arrows => {
                        self.found_logs.logs.push(whole(Size::File(bytes)))
                    }
                    _ if !has_markers => self.found_logs.skip(&item.name, Reason::NoLog),
                    _ => {}
                }
            }
            (_, Some(reason)) => {
                self.found_logs.skip(&item.name, reason);
                // It may only seem empty because it is damaged.
                text.read(&mut [0]).map(drop)?;
            }
            (Form::NewestFirst, _) if !self.found_logs.keeps_order => {
                Reorder::new(item, &own, self.found_logs).newest_first(text)?
            }
            (Form::Prefixed(words), _) => {
                match Reorder::new(item, &own, self.found_logs).prefixed(text, words) {
                    Ok(()) => {}
                    // Pod after pod is still better than nothing.
                    Err(_) => {
                        let outcome = drain(text);
                        self.found_logs.logs.push(whole(Size::Part(text.position)));
                        outcome?;
                    }
                }
            }
            (Form::Plain | Form::NewestFirst, _) => {
                let size = item.file_bytes.map_or(Size::Part(0), Size::File);
                self.found_logs.add(whole(size), text)?
            }
        }
        Ok(())
    }
}

fn member(archive: &Item, path: &str, slice: Step) -> Item {
    let path = path.trim_start_matches("./").trim_start_matches('/');
    // A name can be of any length, and a hundred thousand are kept.
    let path = &path[path.ceil_char_boundary(path.len().saturating_sub(512))..];
    let name = format!("{}/{path}", archive.name).into();
    Item {
        name,
        place: archive.place.then(slice),
        file_bytes: None,
        ..archive.clone()
    }
}

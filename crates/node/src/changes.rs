//! What the watched files last said, redacted, and how a new reading differs from that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

use super::config::NodeConfig;
use super::files::{Files, folder_of, is_absent};
use super::program::Program;
use klogwatch_model::{Change, Hash, Time};
use klogwatch_rules::recognize::{REDACTED, redact, redact_setting};

const MAX_SETTINGS: usize = 500;
const MAX_TEXT_CHARS: usize = 500;
const CUT: &str = "[…]";
/// A manifest is often moved out, edited and moved back, so this many are remembered when gone.
const MAX_ABSENT: usize = 16;

/// Part of the state file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    /// None before the first reading, which has nothing to differ from.
    taken_at: Option<Time>,
    files: BTreeMap<String, File>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct File {
    component: String,
    is_manifest: bool,
    condition: Condition,
    /// As they were when it last parsed. None if it never did.
    #[serde(deserialize_with = "redacted_again")]
    settings: Option<Settings>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Condition {
    #[default]
    Absent,
    Invalid,
    Valid,
}

/// The value as it is shown, and one byte of its hash: enough to notice a new secret, and not to guess it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Setting(String, u8);

type Settings = BTreeMap<String, Setting>;
type Difference = (String, Option<String>, Option<String>);

impl Snapshot {
    pub(super) fn says_the_same_as(&self, other: &Self) -> bool {
        self.files == other.files
    }

    /// Each file's component and settings. The hash beside each value stays on the node.
    pub(super) fn into_shown(self) -> BTreeMap<String, (String, BTreeMap<String, String>)> {
        let shown = |(path, file): (String, File)| {
            let settings = file.settings?.into_iter();
            let values = settings.map(|(name, Setting(value, _))| (name, value));
            Some((path, (file.component, values.collect())))
        };
        self.files.into_iter().filter_map(shown).collect()
    }

    /// Takes in a new reading, and returns what has changed since the last.
    pub(super) fn update(
        &mut self,
        config: &NodeConfig,
        files: &dyn Files,
        now: Time,
    ) -> Vec<Change> {
        let mut new: BTreeMap<_, _> = config
            .programs
            .iter()
            .chain(&config.copies)
            .map(|it| (it.file.clone(), File::of(it)))
            .collect();
        for (component, path) in &config.invalid {
            let unknown = || File {
                component: component.clone(),
                ..File::default()
            };
            let known = self.files.get(path).cloned().unwrap_or_else(unknown);
            new.insert(
                path.clone(),
                File {
                    condition: Condition::Invalid,
                    ..known
                },
            );
        }
        for (path, known) in &self.files {
            // One that is there and cannot be read may be as it was.
            let is_gone = || files.entry(path).is_err_and(|error| is_absent(&error));
            new.entry(path.clone()).or_insert_with(|| File {
                condition: if is_gone() {
                    Condition::Absent
                } else {
                    known.condition
                },
                ..known.clone()
            });
        }

        let (mut changes, never_seen) = (Vec::new(), File::default());
        if let Some(since) = self.taken_at {
            for (path, file) in &new {
                let differences =
                    file.differences(self.files.get(path).unwrap_or(&never_seen), path);
                changes.extend(differences.into_iter().map(|(what, before, after)| Change {
                    time: changed_at(files, path, since).map_or(now, |time| time.min(now)),
                    node: None,
                    component: file.component.as_str().into(),
                    what: what.into(),
                    before: before.map(Arc::from),
                    after: after.map(Arc::from),
                    file: Some(path.as_str().into()),
                }));
            }
        }
        let mut absent = 0;
        new.retain(|_, file| {
            absent += usize::from(file.condition == Condition::Absent);
            file.condition != Condition::Absent || absent <= MAX_ABSENT
        });
        *self = Self {
            taken_at: Some(now),
            files: new,
        };
        changes.sort_by_key(|change| change.time);
        changes
    }
}

/// A file that was written before the last reading has been moved here since. One that is gone left a mark on its folder.
fn changed_at(files: &dyn Files, path: &str, since: Time) -> Option<Time> {
    let entry = files
        .entry(path)
        .or_else(|_| files.entry(folder_of(path)))
        .ok()?;
    entry
        .modified
        .filter(|&modified| modified >= since)
        .or(entry.placed)
}

impl File {
    fn of(program: &Program) -> Self {
        let mut values = BTreeMap::<&str, Vec<&str>>::new();
        for (name, value) in program.settings.iter().take(MAX_SETTINGS) {
            values.entry(name).or_default().push(value);
        }
        let setting = |(name, values): (&str, Vec<&str>)| {
            let value = values.join(" ");
            let hash = Hash::of(&value).0.to_le_bytes()[0];
            let shown = cut(redact_setting(name, &value));
            (cut(redact(name.as_bytes())), Setting(shown, hash))
        };
        Self {
            component: program.component.clone(),
            is_manifest: program.container.is_some(),
            condition: Condition::Valid,
            settings: Some(values.into_iter().map(setting).collect()),
        }
    }

    fn differences(&self, old: &Self, path: &str) -> Vec<Difference> {
        let mut differences = Vec::new();
        let is_told_by_its_settings =
            !self.is_manifest && ![old.condition, self.condition].contains(&Condition::Invalid);
        if self.condition != old.condition && !is_told_by_its_settings {
            let describe = |file: &Self| match file.condition {
                Condition::Absent => None,
                Condition::Invalid => Some(format!("{path} (invalid)")),
                Condition::Valid => Some(path.to_owned()),
            };
            let what = if self.is_manifest { "manifest" } else { "file" };
            differences.push((what.to_owned(), describe(old), describe(self)));
        }
        let none = BTreeMap::new();
        let [before, after] = [old, self].map(|file| match file.condition {
            Condition::Absent if !self.is_manifest => Some(&none),
            _ => file.settings.as_ref(),
        });
        if let Some((before, after)) = before.zip(after) {
            let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
            let has_changed = |name: &&String| match (before.get(*name), after.get(*name)) {
                (Some(before), Some(after)) => before.differs_from(after),
                _ => true,
            };
            for name in names.into_iter().filter(has_changed) {
                let [before, after] =
                    [before, after].map(|all| all.get(name).map(|setting| setting.0.clone()));
                differences.push((name.clone(), before, after));
            }
        }
        differences
    }
}

impl Setting {
    /// What is shown of one value can differ between releases, so where part is hidden, the hash decides.
    fn differs_from(&self, other: &Self) -> bool {
        let is_whole = |setting: &Self| !setting.0.contains(REDACTED) && !setting.0.ends_with(CUT);
        self.1 != other.1 || (is_whole(self) && is_whole(other) && self.0 != other.0)
    }
}

/// An earlier release may have saved a value that is hidden now.
fn redacted_again<'de, D: Deserializer<'de>>(saved: D) -> Result<Option<Settings>, D::Error> {
    let mut settings = Option::<Settings>::deserialize(saved)?;
    for (name, Setting(shown, _)) in settings.iter_mut().flatten() {
        *shown = cut(redact_setting(name, shown));
    }
    Ok(settings)
}

fn cut(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MAX_TEXT_CHARS) {
        text.replace_range(end.., CUT);
    }
    text
}

//! A finding's identity over time: its id, its start, its severity, and whether receivers know of it.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use klogwatch_model::{Hash, IncidentSeverity, Span, Time};
use serde::{Deserialize, Serialize};

use crate::Finding;

/// How long a first alert waits for a better cause that is already in sight.
const FIRST_ALERT_WAIT: Span = Span::seconds(5);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Incident {
    pub id: Hash,
    /// What its finding was last made of, the root first. They show which finding it is next time.
    pub storms: Vec<Hash>,
    #[serde(rename = "level")]
    pub current_severity: IncidentSeverity,
    #[serde(rename = "highest_level")]
    pub highest_severity: IncidentSeverity,
    pub is_open: bool,
    pub started_at: Time,
    pub detected_at: Time,
    /// Storms that ended long ago are forgotten, but their events still count.
    pub events: u64,
    /// It was under way when it was read, so receivers are told of it.
    pub announced: bool,
    pub held_until: Option<Time>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Incidents {
    /// As of the last review.
    pub(crate) incidents: Vec<Incident>,
    /// How many this daemon has opened.
    #[serde(skip)]
    pub opened: u64,
    /// Changes whenever receivers need an update.
    #[serde(skip)]
    pub digest: Hash,
}

impl Incidents {
    pub fn iter(&self) -> impl Iterator<Item = &Incident> {
        self.incidents.iter()
    }

    pub(crate) fn any_open(&self) -> bool {
        self.iter().any(|incident| incident.is_open)
    }

    /// The incident of each finding, in their order. None for one that amounts to no incident.
    pub(crate) fn identify(&self, findings: &[Finding<'_>]) -> Vec<Option<Incident>> {
        let mut places = HashMap::default();
        for (place, finding) in findings.iter().enumerate() {
            if finding.detected_at.is_some() {
                places.extend(finding.storm_ids().map(|id| (id, place)));
            }
        }

        // Where two have become one, the one that receivers have known longest goes on.
        let mut known: Vec<_> = self.iter().collect();
        known.sort_by_key(|it| (Reverse((it.announced, it.is_open)), it.detected_at));
        let mut former: Vec<Option<Incident>> = vec![None; findings.len()];
        for incident in known {
            let Some(&place) = incident.storms.iter().find_map(|id| places.get(id)) else {
                continue;
            };
            let kept = former[place].get_or_insert_with(|| incident.clone());
            kept.current_severity = kept.current_severity.max(incident.current_severity);
            kept.highest_severity = kept.highest_severity.max(incident.highest_severity);
        }

        let mut taken: HashSet<_> = former.iter().flatten().map(|it| it.id).collect();
        let identify = |(finding, former): (&Finding<'_>, Option<Incident>)| {
            let mut incident = former.or_else(|| Incident::open(finding, &mut taken))?;
            incident.follow(finding);
            Some(incident)
        };
        findings.iter().zip(former).map(identify).collect()
    }

    /// `may_improve`: a better cause for this finding is in sight.
    pub(crate) fn review(
        &mut self,
        findings: &[Finding<'_>],
        now: Time,
        may_improve: impl Fn(&Finding<'_>) -> bool,
    ) {
        let identified = self.identify(findings);
        let known: HashSet<_> = self.incidents.drain(..).map(|it| it.id).collect();
        let mut digest = 0_u64;
        for (finding, incident) in findings.iter().zip(identified) {
            let Some(mut incident) = incident else {
                continue;
            };
            // One that had ended by the time that it was read is never announced.
            if !incident.announced && incident.is_open && finding.ends_at > now {
                incident.announced = !may_improve(finding)
                    || now >= *incident.held_until.get_or_insert(now + FIRST_ALERT_WAIT);
            }
            if incident.announced {
                digest = digest.wrapping_add(incident.news(finding).0);
            }
            self.opened += u64::from(!known.contains(&incident.id));
            self.incidents.push(incident);
        }
        self.digest = Hash(digest);
    }
}

impl Incident {
    fn open(finding: &Finding<'_>, taken: &mut HashSet<Hash>) -> Option<Self> {
        let detected_at = finding.detected_at?;
        let storms = finding.members.iter().filter(|it| it.opens_incident);
        let first = storms.min_by_key(|it| (it.storm.detected_at, it.storm.id))?;
        let mut id = first.storm.id.and(detected_at.micros().to_le_bytes());
        while !taken.insert(id) {
            id = id.mix(1);
        }
        Some(Self {
            id,
            started_at: finding.started_at,
            detected_at,
            ..Self::default()
        })
    }

    fn follow(&mut self, finding: &Finding<'_>) {
        // A page is not taken back in mid-outage because the outage is seen in another light.
        let stays_critical = self.current_severity == IncidentSeverity::Critical
            && finding.reasons.is_down_or_stalled;
        if !stays_critical {
            self.current_severity = finding.reasons.current.severity();
        }
        self.highest_severity = self
            .highest_severity
            .max(finding.reasons.highest.severity());
        self.is_open = finding.ended_at.is_none();
        self.started_at = self.started_at.min(finding.started_at);
        self.events = self.events.max(finding.events());
        self.storms = finding.storm_ids().collect();
    }

    /// Stands for all that a receiver would want to hear of at once.
    fn news(&self, finding: &Finding<'_>) -> Hash {
        self.id
            .mix(finding.lead().storm.id.0)
            .mix(self.current_severity as u64)
            .mix(self.is_open.into())
            .mix(finding.confidence as u64)
            .mix(finding.facts.len() as u64)
            .and(finding.cause().unwrap_or_default())
    }
}

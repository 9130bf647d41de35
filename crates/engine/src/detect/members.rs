//! What each datastore member has logged of its peers and its leader, and who holds each lease.

use std::collections::BTreeMap;
use std::sync::Arc;

use klogwatch_model::{Hash, ProcessId, Span, Time, Weight};
use klogwatch_rules::catalogue::{Cause, Reach};
use klogwatch_rules::recognize::membership::{MemberEvent, MemberId, PEER_UNREACHABLE, membership};
use klogwatch_rules::recognize::{Line, QUOTE_BYTES};
use serde::{Deserialize, Serialize};

use super::intervals::{Gaps, Interval, Intervals};
use crate::Rules;

const MAX_VIEWS: usize = 32;
const MAX_LEASES: usize = 64;
const MAX_PEERS: usize = 16;
const MAX_PATTERNS: usize = 32;
/// The prober reports its last result, so it may still complain of a peer that is back.
const PROBER_LAG: Span = Span::seconds(10);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Members {
    pub views: Vec<View>,
    pub leases: Vec<Lease>,
    /// The names in this node's manifest, by address. The log that listed them may be long gone.
    #[serde(skip)]
    pub names: BTreeMap<Arc<str>, Arc<str>>,
    /// How many lines have told of a member.
    #[serde(skip)]
    pub(super) changes: u64,
}

/// The cluster as one member sees it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    pub process: Arc<ProcessId>,
    pub id: Option<MemberId>,
    pub name: Option<Arc<str>>,
    pub address: Option<Arc<str>>,
    /// The names that its flags give, by address.
    pub names: BTreeMap<Arc<str>, Arc<str>>,
    /// All who count toward the quorum. None if the log that listed them was never read.
    pub voters: Option<Vec<MemberId>>,
    pub voters_at: Time,
    /// Former members and learners too.
    pub peers: BTreeMap<MemberId, Peer>,
    pub leader: Option<MemberId>,
    pub leaderless: Intervals,
    /// Members of another cluster that take it for their peer, and when each last did.
    pub strangers: BTreeMap<MemberId, Time>,
    /// The patterns of its lines about a peer that it cannot reach.
    pub peer_patterns: Vec<Hash>,
    /// The patterns of its lines about a stranger.
    pub stranger_patterns: Vec<Hash>,
    /// The patterns of its lines about a connection that it rejects, which do not say whose it is.
    pub rejection_patterns: Vec<Hash>,
    pub heard_at: Time,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Peer {
    pub address: Option<Arc<str>>,
    pub is_removed: bool,
    pub reached_at: Option<Time>,
    pub absences: Intervals,
}

/// A controller manager's or a scheduler's last word on its lease.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lease {
    pub process: Arc<ProcessId>,
    pub is_held: bool,
    pub since: Time,
}

impl Members {
    #[cold]
    pub(super) fn read(&mut self, line: Line<'_>, rules: &Rules) {
        let said = membership(line);
        let Some(time) = line.record.time else { return };
        let process = &line.origin().process;
        match said.event {
            Some(MemberEvent::AwaitsLease) => return self.note_lease(process, false, time),
            Some(MemberEvent::HoldsLease) => return self.note_lease(process, true, time),
            None if said.own_id.is_none() => return,
            _ => self.changes += 1,
        }
        let view = self.view_of(process);
        // An older log that is found late says nothing of the present.
        if time < view.heard_at - rules.limits.window {
            return;
        }
        view.heard_at = view.heard_at.max(time);
        view.id = said.own_id.or(view.id);
        if let Some(event) = said.event {
            view.hear(event, line, time, rules);
        }
    }

    fn view_of(&mut self, process: &Arc<ProcessId>) -> &mut View {
        let key = process.key();
        let known = self.views.iter().position(|it| it.process.key() == key);
        let place = known.unwrap_or_else(|| {
            if self.views.len() >= MAX_VIEWS {
                self.views.sort_by_key(|view| view.heard_at);
                self.views.remove(0);
            }
            self.views.push(View {
                process: Arc::clone(process),
                ..View::default()
            });
            self.views.len() - 1
        });
        &mut self.views[place]
    }

    fn note_lease(&mut self, process: &Arc<ProcessId>, is_held: bool, since: Time) {
        self.leases.retain(|it| it.process.key() != process.key());
        if self.leases.len() >= MAX_LEASES {
            self.leases.remove(0);
        }
        self.leases.push(Lease {
            process: Arc::clone(process),
            is_held,
            since,
        });
    }

    pub(super) fn dismiss(&mut self, id: Hash, now: Time) {
        for view in &mut self.views {
            view.leaderless.dismiss(id, now);
            for peer in view.peers.values_mut() {
                peer.absences.dismiss(id, now);
            }
        }
    }
}

impl View {
    /// The other members that count toward the quorum, as far as it knows them.
    pub fn voting_peers(&self) -> Vec<MemberId> {
        let present = self.peers.iter().filter(|(_, peer)| !peer.is_removed);
        let mut ids = match &self.voters {
            Some(voters) => voters.clone(),
            None => present.map(|(&id, _)| id).collect(),
        };
        ids.retain(|&id| Some(id) != self.id);
        ids
    }

    fn hear(
        &mut self,
        event: MemberEvent,
        line: Line<'_>,
        time: Time,
        rules: &Rules,
    ) -> Option<()> {
        match event {
            MemberEvent::Flags {
                name,
                address,
                listed,
            } => {
                self.name = name.or(self.name.take());
                self.address = address.or(self.address.take());
                if self.names.len() >= MAX_PEERS {
                    self.names.clear();
                }
                let by_address = listed.into_iter().map(|(name, address)| (address, name));
                self.names.extend(by_address);
            }
            MemberEvent::Voters(voters) => {
                let former = self.peers.iter_mut().filter(|(id, _)| !voters.contains(id));
                former.for_each(|(_, peer)| peer.absences.end(time));
                (self.voters, self.voters_at) = (Some(voters), time);
            }
            MemberEvent::Added(id, address) if Some(id) == self.id => {
                self.address = address.or(self.address.take());
            }
            MemberEvent::Added(id, address) => {
                let peer = self.peer(id)?;
                peer.address = address.or(peer.address.take());
                peer.is_removed = false;
            }
            MemberEvent::Removed(id) => {
                let peer = self.peer(id)?;
                peer.is_removed = true;
                peer.absences.end(time);
            }
            MemberEvent::Reached(id) => {
                let peer = self.peer(id)?;
                peer.reached_at = Some(time);
                peer.absences.end(time);
            }
            MemberEvent::Lost(id) => {
                self.peer(id)?.reached_at = None;
                self.miss(id, line, time, rules)?;
            }
            MemberEvent::Unreachable(id, address) => {
                let is_unlisted = self.voters.as_ref().is_some_and(|it| !it.contains(&id));
                if is_unlisted && !self.peers.contains_key(&id) {
                    // It has joined while the log was not being read.
                    self.voters = None;
                }
                let peer = self.peer(id)?;
                peer.address = peer.address.take().or(address);
                if peer.reached_at.is_none_or(|at| time - at > PROBER_LAG) {
                    reconsider(self.miss(id, line, time, rules)?, line, time, rules);
                }
            }
            MemberEvent::Stranger(id) => {
                remember(&mut self.stranger_patterns, line.record.pattern);
                if self.strangers.len() >= MAX_PEERS {
                    self.strangers.clear();
                }
                self.strangers.insert(id?, time);
            }
            MemberEvent::Rejected => remember(&mut self.rejection_patterns, line.record.pattern),
            MemberEvent::Leader(id) => {
                self.leader = Some(id);
                self.leaderless.end(time);
            }
            MemberEvent::NoLeader => {
                self.leader = None;
                let gaps = Gaps {
                    while_open: rules.limits.quiet,
                    after_end: Span::ZERO,
                };
                let key = self.process.key().and("leader");
                let interval = self.leaderless.extend(key, time, gaps)?;
                if interval.count == 1 {
                    interval.words = line.quote(QUOTE_BYTES);
                }
            }
            MemberEvent::AwaitsLease | MemberEvent::HoldsLease => {}
        }
        Some(())
    }

    /// None if there is no room for it.
    fn peer(&mut self, id: MemberId) -> Option<&mut Peer> {
        if self.peers.len() >= MAX_PEERS && !self.peers.contains_key(&id) {
            let voting = self.voting_peers();
            self.peers.retain(|id, _| voting.contains(id));
        }
        let has_room = self.peers.len() < MAX_PEERS || self.peers.contains_key(&id);
        has_room.then(|| self.peers.entry(id).or_default())
    }

    /// None for a peer that has no vote.
    fn miss(
        &mut self,
        id: MemberId,
        line: Line<'_>,
        time: Time,
        rules: &Rules,
    ) -> Option<&mut Interval> {
        if !self.voting_peers().contains(&id) {
            return None;
        }
        remember(&mut self.peer_patterns, line.record.pattern);
        // A peer in a crash loop is back for a moment with every run.
        let gaps = Gaps {
            while_open: rules.limits.quiet,
            after_end: rules.limits.max_gap,
        };
        let key = self.process.key().mix(id);
        let interval = self.peer(id)?.absences.extend(key, time, gaps)?;
        if interval.count == 1 {
            interval.words = line.quote(QUOTE_BYTES);
        }
        Some(interval)
    }
}

/// Quotes the first line that is repeated, or that says why. A reason that is no longer given lapses.
fn reconsider(interval: &mut Interval, line: Line<'_>, time: Time, rules: &Rules) {
    let says_why = |cause: &&Cause| {
        line.weight() >= Weight::Warning
            && &*cause.id != PEER_UNREACHABLE
            && cause.reach != Reach::Symptom
            && rules.catalogue.program_behind(&cause.id).is_none()
    };
    let reason = line.cause(&rules.catalogue).filter(says_why);
    let reason = reason.map(|cause| Arc::clone(&cause.id));
    if reason.is_some() && reason == interval.reason {
        interval.reason_at = Some(time);
        return;
    }
    let is_better = match (interval.reason_at, &interval.reason) {
        (None, _) => true,
        (Some(_), None) => reason.is_some(),
        (Some(at), Some(_)) => time - at > rules.limits.max_gap,
    };
    if is_better {
        interval.words = line.quote(QUOTE_BYTES);
        (interval.reason, interval.reason_at) = (reason, Some(time));
    }
}

fn remember(patterns: &mut Vec<Hash>, pattern: Hash) {
    if !patterns.contains(&pattern) {
        patterns.drain(..(patterns.len() + 1).saturating_sub(MAX_PATTERNS));
        patterns.push(pattern);
    }
}

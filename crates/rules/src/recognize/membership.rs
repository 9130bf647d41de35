//! Reads what a line says of raft's members, of its leader, or of a lease. A marker picks the lines out.

use std::sync::Arc;

use super::Line;
use super::wording::readable;
use crate::catalogue::Catalogue;
use klogwatch_model::Mark;

/// The cause of a member that is missing, where its peers do not say why.
pub const PEER_UNREACHABLE: &str = "etcd-peer-unreachable";
/// The cause of a member that has no leader and misses its peers, where they do not say why.
pub const NO_QUORUM: &str = "etcd-no-quorum";

const MAX_MEMBERS: usize = 16;
const MAX_NAME_BYTES: usize = 253;

/// A member's id, which raft logs in decimal and the rest of the server in hex.
pub type MemberId = u64;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Membership {
    /// The writer's own id.
    pub own_id: Option<MemberId>,
    pub event: Option<MemberEvent>,
}

/// An address is a peer URL's `host:port`.
#[derive(Debug, PartialEq, Eq)]
pub enum MemberEvent {
    /// The writer's own name and address, and those of the members that its flags list.
    Flags {
        name: Option<Arc<str>>,
        address: Option<Arc<str>>,
        listed: Vec<(Arc<str>, Arc<str>)>,
    },
    /// All the members that count toward the quorum.
    Voters(Vec<MemberId>),
    Added(MemberId, Option<Arc<str>>),
    Removed(MemberId),
    Reached(MemberId),
    /// It is logged once, as the connection breaks.
    Lost(MemberId),
    /// It is logged again and again, for as long as it holds.
    Unreachable(MemberId, Option<Arc<str>>),
    /// A member of another cluster takes the writer for its peer. Old releases do not say which.
    Stranger(Option<MemberId>),
    /// The writer has rejected a connection, which may be a peer's or a client's.
    Rejected,
    Leader(MemberId),
    NoLeader,
    AwaitsLease,
    HoldsLease,
}

const UNREACHABLE: [&str; 4] = [
    "prober detected unhealthy status",
    "health check for peer",
    "failed to reach the peer",
    "request sent was ignored",
];
const NO_LEADER: [&str; 6] = [
    " lost leader ",
    "is starting a new election",
    "since quorum is not active",
    "no leader",
    "failed to publish local member",
    "publish error: ",
];
/// What stands before the id of the member that a line is about.
const BEFORE_PEER: [&str; 8] = [
    "peer-id",
    "remote-member-id",
    "peer[",
    "remote[",
    "for peer ",
    "by peer ",
    "member ",
    "peer ",
];

/// Whether the line is worth reading. A start or a stall hides the mark `Members` on the same line.
#[inline]
pub fn may_tell(line: Line<'_>, catalogue: &Catalogue) -> bool {
    match line.record.verdict.mark {
        Some(Mark::Members) => true,
        Some(Mark::Start) => line.component().is_control_plane() && !line.record.verdict.witness,
        Some(Mark::Stalled) => line.cause(catalogue).is_some_and(|it| &*it.id == NO_QUORUM),
        _ => false,
    }
}

#[cold]
pub fn membership(line: Line<'_>) -> Membership {
    let mut text = Vec::new();
    readable(line.body(), &mut text);
    read(&String::from_utf8_lossy(&text))
}

fn read(text: &str) -> Membership {
    let own_id = id_after(
        text,
        &["local-member-id", "raft.node: ", "starting member "],
    );
    Membership {
        own_id,
        event: of_peer(text)
            .or_else(|| of_leader(text))
            .or_else(|| of_members(text)),
    }
}

fn of_peer(text: &str) -> Option<MemberEvent> {
    if text.contains("request cluster ID mismatch") {
        return Some(MemberEvent::Stranger(id_after(
            text,
            &["remote-peer-server-name"],
        )));
    }
    if text.contains("rejected connection") {
        return Some(MemberEvent::Rejected);
    }
    let peer = || id_after(text, &BEFORE_PEER);
    if text.contains("became active") {
        return peer().map(MemberEvent::Reached);
    }
    if text.contains("became inactive") {
        return peer().map(MemberEvent::Lost);
    }
    if UNREACHABLE.iter().any(|words| text.contains(words)) {
        // A host's name says more than the address that it was resolved to.
        let address = address_after(text, "://").or_else(|| address_after(text, "dial tcp "));
        return Some(MemberEvent::Unreachable(peer()?, address));
    }
    None
}

fn of_leader(text: &str) -> Option<MemberEvent> {
    if let Some((_, rest)) = text.split_once(" changed leader from ") {
        return id_after(rest, &[" to "]).map(MemberEvent::Leader);
    }
    if let Some(leader) = id_after(text, &[" elected leader "]) {
        return Some(MemberEvent::Leader(leader));
    }
    if NO_LEADER.iter().any(|words| text.contains(words)) {
        return Some(MemberEvent::NoLeader);
    }
    if text.contains("uccessfully acquired lease") {
        return Some(MemberEvent::HoldsLease);
    }
    text.contains("ttempting to acquire leader lease")
        .then_some(MemberEvent::AwaitsLease)
}

fn of_members(text: &str) -> Option<MemberEvent> {
    if let Some((_, rest)) = text.split_once("switched to configuration voters=(") {
        let ids = rest.split(')').next()?.split_whitespace();
        let ids: Vec<_> = ids.flat_map(str::parse).take(MAX_MEMBERS).collect();
        // A member that joins starts with none.
        return (!ids.is_empty()).then_some(MemberEvent::Voters(ids));
    }
    if text.contains("removed member") {
        return id_after(text, &BEFORE_PEER).map(MemberEvent::Removed);
    }
    let additions = ["added member", "updated member", "added remote peer"];
    if additions.iter().any(|words| text.contains(words)) {
        let id = id_after(text, &BEFORE_PEER)?;
        return Some(MemberEvent::Added(id, address_after(text, "://")));
    }
    of_flags(text)
}

fn of_flags(text: &str) -> Option<MemberEvent> {
    let value = |keys: [&str; 2]| keys.iter().find_map(|key| value_after(text, key));
    let own_url = value(["\"initial-advertise-peer-urls", "advertise peer URLs = "]);
    let members = value(["\"initial-cluster", "initial cluster = "]);
    let listed: Vec<_> = listed(members.unwrap_or_default()).collect();
    let address = own_url.and_then(|url| address_after(url, "://"));
    (address.is_some() || !listed.is_empty()).then(|| MemberEvent::Flags {
        name: value_after(text, "\"name").and_then(host_name),
        address,
        listed,
    })
}

/// The name and the address of each member in an `--initial-cluster`.
pub fn listed(members: &str) -> impl Iterator<Item = (Arc<str>, Arc<str>)> {
    let listed = members.split(',').filter_map(|member| {
        let (name, url) = member.split_once('=')?;
        Some((host_name(name)?, address_after(url, "://")?))
    });
    listed.take(MAX_MEMBERS)
}

/// The word after the first `key`, however the two are quoted and joined.
fn value_after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(key)?;
    let rest = rest.strip_prefix('"').unwrap_or(rest);
    let rest = rest.trim_start_matches(['=', ':', ' ', '[']);
    let rest = rest.strip_prefix('"').unwrap_or(rest);
    rest.split(['"', ' ', ']', '\n']).next()
}

fn id_after(text: &str, keys: &[&str]) -> Option<MemberId> {
    let ids = keys.iter().filter_map(|key| value_after(text, key));
    // Leading zeros are left out. A short word such as `add` would pass for hex.
    ids.filter(|id| id.len() >= 10)
        .find_map(|id| MemberId::from_str_radix(id, 16).ok())
}

/// Only `host:port` passes, so an address can hold neither a login nor a command.
fn address_after(text: &str, key: &str) -> Option<Arc<str>> {
    let (_, rest) = text.split_once(key)?;
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || ".-_:[]".contains(letter);
    let word = rest.split(|letter| !is_part(letter)).next()?;
    if rest[word.len()..].starts_with('@') {
        return None;
    }
    let address = word.trim_end_matches([':', ']']);
    let (_, port) = address.rsplit_once(':')?;
    (port.parse::<u16>().is_ok() && address.len() <= MAX_NAME_BYTES).then(|| address.into())
}

fn host_name(name: &str) -> Option<Arc<str>> {
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || ".-_".contains(letter);
    let is_name = name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.len() <= MAX_NAME_BYTES
        && name.chars().all(is_part);
    (is_name && name != "default").then(|| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PEER: MemberId = 0x8e9e_05c5_2164_694d;

    fn address(text: &str) -> Option<Arc<str>> {
        Some(text.into())
    }

    #[test]
    fn every_release_s_wording_is_read() {
        let added = || MemberEvent::Added(PEER, address("10.0.0.3:2380"));
        for (text, expected) in [
            (
                r#"{"msg="added member","local-member-id="91bc3c398fb3c146","added-peer-id="8e9e05c52164694d","added-peer-peer-urls":["https://10.0.0.3:2380"],"added-peer-is-learner":false}"#,
                added(),
            ),
            (
                r#"{"msg":"recovered/added member from store","recovered-remote-peer-id":"8e9e05c52164694d","recovered-remote-peer-urls":["https://10.0.0.3:2380"]}"#,
                added(),
            ),
            (
                "added member 8e9e05c52164694d [https://10.0.0.3:2380] to cluster cdf818194e3a8c32",
                added(),
            ),
            (
                "health check for peer 8e9e05c52164694d could not connect: dial tcp [fd00::3]:2380: i/o timeout",
                MemberEvent::Unreachable(PEER, address("[fd00::3]:2380")),
            ),
            (
                "request sent was ignored (cluster ID mismatch: peer[8e9e05c52164694d]=2a12, local=e07f)",
                MemberEvent::Unreachable(PEER, None),
            ),
            (
                "peer 8e9e05c52164694d became active",
                MemberEvent::Reached(PEER),
            ),
            (
                "raft.node: 91bc3c398fb3c146 changed leader from 91bc3c398fb3c146 to 8e9e05c52164694d at term 7",
                MemberEvent::Leader(PEER),
            ),
            (
                "91bc3c398fb3c146 switched to configuration voters=(10276657743932975437 7) learners=(9)",
                MemberEvent::Voters(vec![PEER, 7]),
            ),
            (
                r#""Successfully acquired lease" lock="kube-system/kube-scheduler""#,
                MemberEvent::HoldsLease,
            ),
        ] {
            assert_eq!(read(text).event, Some(expected), "{text}");
        }
    }

    #[test]
    fn a_name_or_an_address_holds_nothing_else() {
        let text = "initial cluster = a;b=https://10.0.0.1:2380,cp2=https://me:1234@10.0.0.2:2380,cp3=https://cp3.test:2380";
        let Some(MemberEvent::Flags { listed, .. }) = read(text).event else {
            panic!("no flags");
        };
        assert_eq!(listed, [("cp3".into(), "cp3.test:2380".into())]);
    }
}

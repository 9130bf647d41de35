//! Counts the time for which a process is missing, and says what only a sign of health may end.

use klogwatch_model::{Hash, Mark, Span, Tier, Time};
use klogwatch_rules::recognize::{Batch, Line};

use super::{Evidence, Storm};
use crate::Rules;

/// A log's start banner is within so many lines.
const PREAMBLE_LINES: usize = 400;

impl Evidence {
    /// If these lines show no start, their log has lost its beginning and does not say when the
    /// process came back. So until they are recorded, it is not taken to be down.
    pub(crate) fn expect(&mut self, batch: &Batch) {
        let is_turn =
            |line: Line<'_>| matches!(line.record.verdict.mark, Some(Mark::Start | Mark::Exit));
        let Some(first) = batch.get(0) else { return };
        if batch.each().take(PREAMBLE_LINES).any(is_turn) {
            return;
        }
        let time = first.record.time.map(|time| time - self.totals.skew);
        let place = self
            .processes
            .place(first.origin().key, &first.origin().process);
        let process = self.processes.at(place);
        process.resumes_at = process.resumes_at.max(time);
    }

    /// The time that a node is off is no outage. The kernel tells of a boot, and so does a process
    /// that starts on a node that had fallen silent.
    #[cold]
    pub(super) fn notice_boot(&mut self, line: Line<'_>, time: Time, rules: &Rules) {
        let node = line.origin().process.node.as_deref();
        let has_booted = match line.record.verdict.mark {
            Some(Mark::Boot) => true,
            Some(Mark::Exit | Mark::Stop) => false,
            _ if line.component().tier == Tier::Other || self.missing.is_empty() => false,
            _ => {
                let last_heard = self.processes.last_heard_on(node);
                last_heard.is_some_and(|heard| time - heard > rules.limits.quiet)
            }
        };
        if !has_booted {
            return;
        }
        for process in self.processes.iter_mut() {
            if process.key != line.origin().key && process.name.may_share_node(node) {
                process.reboot(time);
                self.storms.follow_failure(process, false, time, rules);
            }
        }
    }

    pub(super) fn count_downtime(&mut self, rules: &Rules) {
        let mut missing = std::mem::take(&mut self.missing);
        missing.retain(|&key| self.processes.get(key).is_some_and(|it| it.is_missing()));
        for &key in &missing {
            self.prolong_failure(key, rules);
            if let Some(process) = self.processes.get_mut(key) {
                self.storms
                    .follow_check(process, self.watermarks.now, rules);
            }
        }
        self.missing = missing;
    }

    fn prolong_failure(&mut self, key: Hash, rules: &Rules) -> Option<()> {
        let process = self.processes.get(key)?;
        if !process.awaits_restart() || process.resumes_at > process.last_heard {
            return None;
        }
        // Only its own node's clock counts, or a log that ends early would be an outage.
        let node = process.name.node.as_deref();
        let present = self.present(rules).filter(|_| node.is_none());
        let node_time = self.processes.last_heard_on(node).max(present)?;
        let now = self.watermarks.of(key);

        let process = self.processes.get_mut(key)?;
        let failure = process.failure.as_mut()?;
        failure.down.until = failure.down.until.max(node_time.min(now));
        let has_stayed_away =
            present.is_some() && failure.down.span() >= rules.limits.sustained_span;
        let has_backed_off =
            failure.earlier > Span::ZERO && (has_stayed_away || self.watermarks.has_ended);
        self.storms
            .follow_failure(process, has_backed_off, now, rules);
        if has_backed_off {
            self.storms.backdate(process, rules);
        }
        Some(())
    }

    /// The node's time, once its logs have been followed for long enough to trust their silence.
    fn present(&self, rules: &Rules) -> Option<Time> {
        let watched = self.totals.watched?;
        (watched.span() >= rules.limits.quiet).then_some(watched.until)
    }

    /// Whether the silence after this storm proves nothing: its process has not come back, or its
    /// log is not being read.
    pub fn lacks_sign_of_health(&self, storm: &Storm, rules: &Rules) -> bool {
        let is_quiet_enough = !storm.is_failure() && storm.summary.outage.is_none();
        if !storm.is_open() || (is_quiet_enough && self.watermarks.are_all_level()) {
            return false;
        }
        let Some(process) = self.processes.get(storm.process.key()) else {
            return false;
        };
        if process.is_missing_for(storm.id) {
            return true;
        }
        if process.passes_probe_after(storm.last_seen) {
            return false;
        }
        let has_paged = storm
            .summary
            .outage
            .is_some_and(|it| it.span() >= rules.limits.page_after);
        let was_stopped = has_paged && process.stays_stopped_since(storm.started_at);
        was_stopped || self.watermarks.may_have_missed(process.key, storm.end())
    }
}

//! One source's way from bytes to records.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use klogwatch_parsers::{Decoder, Event};

use super::dating::Dating;
use super::{Anchor, Calendar};
use crate::recognize::{Batch, Catalogue, Component, Copied};
use crate::source::component_of_program;

const UNFINISHED_BYTES: usize = 8 << 20;
const MAX_PROGRAMS: usize = 32;

/// The memory that the unfinished entries of all lanes share.
#[derive(Clone, Debug, Default)]
pub struct MemoryBudget(Arc<AtomicUsize>);

#[derive(Debug)]
pub struct Lane {
    decoder: Decoder,
    dating: Dating,
    naming: Naming,
    budget: MemoryBudget,
    /// This lane's part of the budget.
    held_bytes: usize,
}

#[derive(Debug)]
struct Naming {
    catalogue: Arc<Catalogue>,
    default: Component,
    /// The user named the component, so wrappers are not asked.
    is_fixed: bool,
    programs: Vec<(Vec<u8>, Component)>,
}

impl Lane {
    pub fn new(
        component: &str,
        calendar: Calendar,
        catalogue: &Arc<Catalogue>,
        budget: &MemoryBudget,
    ) -> Self {
        let naming = Naming {
            catalogue: Arc::clone(catalogue),
            default: Component::new(component, catalogue),
            is_fixed: false,
            programs: Vec::new(),
        };
        Self {
            decoder: Decoder::default(),
            dating: Dating::new(calendar),
            naming,
            budget: budget.clone(),
            held_bytes: 0,
        }
    }

    pub fn with_fixed_component(mut self, is_fixed: bool) -> Self {
        self.naming.is_fixed = is_fixed;
        self
    }

    /// A new catalogue may count other components as the control plane.
    pub fn reconfigure(&mut self, catalogue: &Arc<Catalogue>) {
        self.naming.catalogue = Arc::clone(catalogue);
        self.naming.default = Component::new(&self.naming.default.name, catalogue);
        self.naming.programs.clear();
    }

    pub fn set_anchor(&mut self, anchor: Anchor) {
        self.dating.set_anchor(anchor);
    }

    pub fn feed(&mut self, bytes: &[u8], batch: &mut Batch) {
        let read = batch.copy(bytes);
        self.decode(read, batch, |decoder, mut emit| decoder.feed(bytes, &mut emit));
    }

    /// Takes bytes whose events were counted before a restart, for the sake of the unfinished ones.
    pub fn replay(&mut self, bytes: &[u8]) {
        self.decoder.feed(bytes, &mut |_| {});
        self.settle_budget();
    }

    /// Ends the entries that wait for more lines.
    pub fn flush(&mut self, batch: &mut Batch) {
        self.decode(Copied::default(), batch, |decoder, mut emit| decoder.flush(&mut emit));
    }

    /// The source has ended.
    pub fn finish(&mut self, batch: &mut Batch) {
        self.decode(Copied::default(), batch, |decoder, mut emit| decoder.finish(&mut emit));
    }

    pub fn unfinished_bytes(&self) -> u64 {
        self.decoder.unfinished_bytes()
    }

    /// Whether the batch should take the next line too before it leaves.
    pub fn is_in_doubt(&self) -> bool {
        self.dating.is_in_doubt()
    }

    /// To be called before the batch goes to the engine.
    pub fn seal(&mut self, batch: &mut Batch) {
        self.dating.seal(&mut batch.records);
    }

    fn decode(
        &mut self,
        read: Copied<'_>,
        batch: &mut Batch,
        step: impl FnOnce(&mut Decoder, &mut dyn FnMut(&Event<'_>)),
    ) {
        let lines_before = self.decoder.lines();
        step(&mut self.decoder, &mut |event| {
            let component = self.naming.component(event.component);
            let time = self.dating.next(event.stamp, &mut batch.records);
            let borrowed_time = event.stamp.is_none() && !self.dating.is_live();
            batch.push(event, read, component, time, borrowed_time);
        });
        batch.lines += self.decoder.lines() - lines_before;
        self.settle_budget();
    }

    fn settle_budget(&mut self) {
        let others = self.budget.0.load(Ordering::Relaxed).saturating_sub(self.held_bytes);
        if others + self.decoder.held_bytes() > UNFINISHED_BYTES {
            self.decoder.shed();
        }
        let before = std::mem::replace(&mut self.held_bytes, self.decoder.held_bytes());
        self.budget.0.fetch_add(self.held_bytes.wrapping_sub(before), Ordering::Relaxed);
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.budget.0.fetch_sub(self.held_bytes, Ordering::Relaxed);
    }
}

impl Naming {
    #[inline]
    fn component(&mut self, program: Option<&[u8]>) -> &Component {
        match program.filter(|_| !self.is_fixed) {
            Some(program) => self.component_of(program),
            None => &self.default,
        }
    }

    fn component_of(&mut self, program: &[u8]) -> &Component {
        let known = self.programs.iter().position(|(name, _)| name == program);
        let at = known.unwrap_or_else(|| {
            self.programs.truncate(MAX_PROGRAMS - 1);
            let name = String::from_utf8_lossy(program);
            let component = component_of_program(&name).map(|name| Component::new(name, &self.catalogue));
            self.programs.insert(0, (program.to_vec(), component.unwrap_or_else(|| self.default.clone())));
            0
        });
        &self.programs[at].1
    }
}

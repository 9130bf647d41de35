//! Chooses the steps that are safe on the evidence, and says where each is run.
//!
//! - With a `possible` finding, every step only looks, and there is at least one.
//! - A step that destroys data needs a `confirmed` finding, and comes after a backup.
//! - A step for the member at fault needs the evidence to name one.
//! - No step repeats a command that the line shows to have failed.
//! - A recovery is given whole or not at all, and never where the quorum rules it out.

use clap::ValueEnum;

use super::advice::Vocabulary;
use super::context::{Context, Quorum};
use super::marks;
use super::schema::Recovery;
use super::step::{Body, Effect, RunOn, Step};
use klogwatch_model::Confidence;

const BACK_UP_FIRST: &str = "Back up the data that the next step destroys";
const LOOK_AGAIN: &str = "See whether this still happens, and whether anything fails because of it";
const FAILED_RUN: [&str; 2] = ["exit status ", "exited with status "];

/// A step that fits the fault, with its words filled in.
struct Filled {
    text: String,
    effect: Effect,
    run_on: Option<RunOn>,
}

impl Filled {
    fn new(text: String, effect: Effect) -> Self {
        Self {
            text,
            effect,
            run_on: None,
        }
    }

    fn is_safe(&self, context: &Context<'_>) -> bool {
        let needed = match self.effect {
            Effect::Look => Confidence::Possible,
            Effect::Change | Effect::Backup => Confidence::Likely,
            Effect::Destroy => Confidence::Confirmed,
        };
        let lacks_member = self.run_on == Some(RunOn::Member) && context.member.is_none();
        context.confidence >= needed && !lacks_member
    }

    /// Whether `line` tells of a failed run of the command that this step would make a change with.
    fn has_just_failed(&self, line: &str) -> bool {
        let mut commands = self.text.split('`').skip(1).step_by(2);
        let is_followed_by_failure = |command: &str| {
            let after = line.split_once(command).map(|(_, after)| after);
            after.is_some_and(|after| FAILED_RUN.iter().any(|words| after.contains(words)))
        };
        // A single word is a name, such as a flag or a file.
        self.effect == Effect::Change
            && commands.any(|command| command.contains(' ') && is_followed_by_failure(command))
    }

    fn into_words(self, context: &Context<'_>) -> String {
        let Some(place) = self.run_on else {
            return self.text;
        };
        let place = self.place_words(place, context);
        let warning = match self.effect {
            Effect::Destroy => " (can destroy data)",
            _ => "",
        };
        format!("{place}{warning}: {}", self.text)
    }

    fn place_words(&self, place: RunOn, context: &Context<'_>) -> String {
        // A backtick in a name would turn the rest of the step into a command.
        let name = |name: &str| name.replace('`', "’");
        // With one member down, restarting another would end the quorum.
        let must_wait = self.effect != Effect::Look && context.quorum() != Quorum::Lost;
        match (place, context.member) {
            (RunOn::Node, _) => format!("On {}", name(context.node.unwrap_or("that node"))),
            (RunOn::Member, Some(member)) => format!("On {}", name(member)),
            (RunOn::Member, None) => "On the broken master".to_owned(),
            (RunOn::HealthyMaster, _) => "On a healthy master".to_owned(),
            (RunOn::KeptMaster, _) => "On the master that you recover from".to_owned(),
            (RunOn::OtherMasters, _) => "On every other master".to_owned(),
            (RunOn::EachMaster, Some(member)) if must_wait => format!(
                "Only once {} is back, on each master, one at a time",
                name(member)
            ),
            (RunOn::EachMaster, _) => "On each master, one at a time".to_owned(),
            (RunOn::AllMasters, _) => "On every master".to_owned(),
        }
    }
}

impl Vocabulary {
    /// `cause` is the id under which the reader finds the steps that are held back.
    pub fn safe_steps(
        &self,
        steps: &[&Step],
        cause: Option<&str>,
        context: Context<'_>,
    ) -> Vec<String> {
        self.safe_steps_of_all(&[(steps, context)], cause, context)
    }

    /// The same for several lists as one. Each is filled in from its own line.
    pub fn safe_steps_of_all(
        &self,
        lists: &[(&[&Step], Context<'_>)],
        cause: Option<&str>,
        context: Context<'_>,
    ) -> Vec<String> {
        let filled = lists.iter().map(|&(steps, own)| self.steps_for(steps, own));
        let mut given: Vec<_> = filled.flatten().collect();
        let has_steps = lists.iter().any(|(steps, _)| !steps.is_empty());
        let count = given.len();
        given.retain(|step| step.is_safe(&context));

        let is_held_back = given.len() < count;
        let is_unsure = context.confidence == Confidence::Possible;
        if let Some(id) = cause.filter(|_| is_unsure && is_held_back) {
            let text = format!("{LOOK_AGAIN}. If so, `klogwatch causes {id}` has the fix");
            given.push(Filled::new(text, Effect::Look));
        } else if given.is_empty() && (is_unsure || has_steps) {
            given.push(Filled::new(LOOK_AGAIN.to_owned(), Effect::Look));
        }
        into_words(given, &context)
    }

    fn steps_for(&self, steps: &[&Step], context: Context<'_>) -> Vec<Filled> {
        let mut given = Vec::new();
        for step in self.fitting(steps.iter().copied(), context) {
            match &step.body {
                Body::Text(..) => given.extend(self.filled(step, context)),
                Body::Recovery(name) => given.extend(self.offer(name, context)),
            }
        }
        given.retain(|step| !step.has_just_failed(context.text));
        given
    }

    /// All of a recovery, for a reader who has asked for it by name.
    pub fn recovery_steps(&self, recovery: &Recovery, context: Context<'_>) -> Vec<String> {
        into_words(self.all_filled(&recovery.steps, context), &context)
    }

    /// A recovery's steps where the evidence calls for them. Short of that, how to read them.
    fn offer(&self, name: &str, context: Context<'_>) -> Vec<Filled> {
        let Some(recovery) = self.recoveries.get(name) else {
            return Vec::new();
        };
        let is_quorum_right = recovery.quorum.is_none_or(|it| it == context.quorum());
        if !is_quorum_right && context.quorum() != Quorum::Unknown {
            return Vec::new();
        }
        let mut steps = self.all_filled(&recovery.steps, context);
        if steps.is_empty() {
            return steps;
        }
        let is_safe = steps.iter().all(|step| step.is_safe(&context));
        if is_safe && is_quorum_right && !recovery.only_on_request {
            let opening = format!("{}, as follows", recovery.offer);
            steps.insert(0, Filled::new(opening, Effect::Change));
            return steps;
        }
        let distribution = context
            .distribution
            .and_then(|it| it.to_possible_value())
            .map(|value| format!(" --distribution {}", value.get_name()))
            .unwrap_or_default();
        let pointer = format!(
            "{}. The steps: `klogwatch causes --recovery {name}{distribution}`",
            recovery.offer
        );
        vec![Filled::new(pointer, Effect::Change)]
    }

    fn all_filled(&self, steps: &[Step], context: Context<'_>) -> Vec<Filled> {
        let fitting = self.fitting(steps, context).into_iter();
        fitting
            .filter_map(|step| self.filled(step, context))
            .collect()
    }

    fn filled(&self, step: &Step, context: Context<'_>) -> Option<Filled> {
        let Body::Text(template, mark) = &step.body else {
            return None;
        };
        let text = self.fill(template, context)?;
        Some(Filled {
            effect: mark.unwrap_or_else(|| marks::presumed_effect(&text, &self.lists)),
            run_on: step.run_on,
            text,
        })
    }
}

fn into_words(mut steps: Vec<Filled>, context: &Context<'_>) -> Vec<String> {
    let first_grave = steps.iter().position(|step| step.effect >= Effect::Backup);
    if let Some(at) = first_grave.filter(|&at| steps[at].effect == Effect::Destroy) {
        let backup = Filled {
            run_on: steps[at].run_on,
            ..Filled::new(BACK_UP_FIRST.to_owned(), Effect::Backup)
        };
        steps.insert(at, backup);
    }
    let words = steps.into_iter().map(|step| step.into_words(context));
    words.collect()
}

//! A step of advice: its words, what it does, and where it is run.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Deserializer, de};

use super::context::Condition;

/// What following a step does. A later one can do more harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Look,
    Change,
    /// It keeps a copy of what a later step destroys.
    Backup,
    Destroy,
}

/// Where a step is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunOn {
    /// The node that the finding is about.
    Node,
    /// The master whose etcd member is at fault.
    Member,
    HealthyMaster,
    /// The master from whose data the cluster is rebuilt.
    KeptMaster,
    /// Every master but that one.
    OtherMasters,
    /// One after the other, while the cluster goes on serving.
    EachMaster,
    /// All of them, before the next step.
    AllMasters,
}

#[derive(Debug)]
pub enum Body {
    /// There is no effect where its author has not marked one.
    Text(String, Option<Effect>),
    /// The name of a recovery, whose steps take its place.
    Recovery(String),
}

/// A step of advice, or one reading of a term.
#[derive(Debug)]
pub struct Step {
    pub body: Body,
    pub run_on: Option<RunOn>,
    /// Boxed, since it is large and most steps have none.
    pub when: Option<Box<Condition>>,
}

impl Step {
    pub fn unmarked(text: &str) -> Self {
        Self {
            body: Body::Text(text.to_owned(), None),
            run_on: None,
            when: None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.body {
            Body::Text(text, _) => Some(text),
            Body::Recovery(_) => None,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(flatten)]
    when: Condition,
    run_on: Option<RunOn>,
    text: Option<String>,
    look: Option<String>,
    change: Option<String>,
    backup: Option<String>,
    destroy: Option<String>,
    recovery: Option<String>,
}

impl Table {
    fn into_step(self) -> Result<Step, &'static str> {
        if self.destroy.is_some() && self.run_on.is_none() {
            return Err("a `destroy` step needs `run_on`, such as \"node\" or \"member\"");
        }
        let marked = |text: Option<String>, effect| text.map(|text| Body::Text(text, effect));
        let bodies = [
            marked(self.text, None),
            marked(self.look, Some(Effect::Look)),
            marked(self.change, Some(Effect::Change)),
            marked(self.backup, Some(Effect::Backup)),
            marked(self.destroy, Some(Effect::Destroy)),
            self.recovery.map(Body::Recovery),
        ];
        let mut bodies = bodies.into_iter().flatten();
        let (Some(body), None) = (bodies.next(), bodies.next()) else {
            return Err(
                "a step has exactly one of look, change, backup, destroy, recovery and text",
            );
        };
        let has_condition = self.when != Condition::default();
        Ok(Step {
            body,
            run_on: self.run_on,
            when: has_condition.then(|| Box::new(self.when)),
        })
    }
}

// An untagged enum would hide which key of the table is wrong.
impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrTable)
    }
}

struct TextOrTable;

impl<'de> de::Visitor<'de> for TextOrTable {
    type Value = Step;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("text, or a table such as { look = \"…\" }")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Step, E> {
        Ok(Step::unmarked(text))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Step, A::Error> {
        let table = Table::deserialize(MapAccessDeserializer::new(map))?;
        table.into_step().map_err(de::Error::custom)
    }
}

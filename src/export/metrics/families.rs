//! Collects metric families, and writes them in Prometheus's text format.

use prometheus::core::Collector;
use prometheus::process_collector::ProcessCollector;
use prometheus::proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType};
use prometheus::{Error, TextEncoder};

/// Built by hand: the crate's vectors take `["ab", "c"]` and `["a", "bc"]` for one series.
#[derive(Default)]
pub struct Page {
    families: Vec<MetricFamily>,
}

pub struct Family<'a>(&'a mut MetricFamily);

impl Page {
    /// With the usual `process_*` series.
    pub fn encode(self) -> Result<String, Error> {
        let mut families = self.families;
        // The encoder refuses a family with no series.
        families.retain(|family| !family.get_metric().is_empty());
        families.extend(ProcessCollector::for_self().collect());
        TextEncoder::new().encode_to_string(&families)
    }

    pub fn counter(&mut self, name: &str, help: &str) -> Family<'_> {
        self.family(MetricType::COUNTER, name, help)
    }

    pub fn gauge(&mut self, name: &str, help: &str) -> Family<'_> {
        self.family(MetricType::GAUGE, name, help)
    }

    fn family(&mut self, kind: MetricType, name: &str, help: &str) -> Family<'_> {
        let mut family = MetricFamily::default();
        family.set_name(format!("klogwatch_{name}"));
        family.set_help(help.to_owned());
        family.set_field_type(kind);
        let index = self.families.len();
        self.families.push(family);
        Family(&mut self.families[index])
    }
}

impl Family<'_> {
    pub fn is(mut self, value: impl Into<f64>) {
        self.with::<&str>([], value);
    }

    pub fn with<V: AsRef<str>>(
        &mut self,
        labels: impl IntoIterator<Item = (&'static str, V)>,
        value: impl Into<f64>,
    ) {
        let pairs =
            labels.into_iter().filter(|(_, value)| !value.as_ref().is_empty()).map(|(name, value)| {
                let mut pair = LabelPair::default();
                pair.set_name(name.to_owned());
                pair.set_value(value.as_ref().to_owned());
                pair
            });
        let mut series = Metric::from_label(pairs.collect());
        if self.0.get_field_type() == MetricType::COUNTER {
            let mut counter = Counter::default();
            counter.set_value(value.into());
            series.set_counter(counter);
        } else {
            let mut gauge = Gauge::default();
            gauge.set_value(value.into());
            series.set_gauge(gauge);
        }
        self.0.mut_metric().push(series);
    }
}

//! config/prometheus and config/grafana, with three daemons in one outage.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::program::run;
use crate::support::logs::{REFUSED, storm};
use crate::support::{Alertmanager, Daemon, Prometheus, Receiver, repository, wait_until};

const LOG: &str = "kube-scheduler.log";
const NODES: [&str; 3] = ["cp1", "cp2", "cp3"];

#[test]
#[ignore = "needs promtool"]
fn the_rules_pass_their_tests() {
    let promtool = |arguments: [&str; 3]| {
        run(Command::new("promtool").args(arguments).current_dir(repository("config/prometheus")))
    };
    promtool(["check", "config", "prometheus.yml"]);
    promtool(["test", "rules", "rules_test.yml"]);
}

#[test]
#[ignore = "needs prometheus and prometheus-alertmanager"]
fn three_scraped_daemons_in_one_outage_page_once() {
    let fleet = Fleet::start(false);
    fleet.suffer_an_outage();
    fleet.assert_one_page();
}

#[test]
#[ignore = "needs prometheus and prometheus-alertmanager"]
fn three_pushing_daemons_in_one_outage_page_once() {
    let fleet = Fleet::start(true);
    fleet.suffer_an_outage();
    fleet.assert_one_page();
}

#[test]
#[ignore = "needs prometheus and prometheus-alertmanager"]
fn every_query_of_the_dashboard_and_every_metric_of_the_rules_has_data() {
    let fleet = Fleet::start(true);
    fleet.suffer_an_outage();

    let dashboard: Value = serde_json::from_str(&shipped("grafana/klogwatch.json")).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().map(|panel| &panel["targets"]);
    let queries = targets.flat_map(|targets| targets.as_array().unwrap()).map(|target| {
        target["expr"].as_str().unwrap().replace("$instance", ".*").replace("$__rate_interval", "1m")
    });
    let rules = shipped("prometheus/rules.yml");
    let words = rules.split(|letter: char| !letter.is_ascii_lowercase() && letter != '_');
    let metrics = words.filter(|word| word.starts_with("klogwatch_")).map(String::from);
    for query in queries.chain(metrics) {
        wait_until(&query, || !fleet.prometheus.query(&query).is_empty());
    }
}

/// Three daemons, scraped by a Prometheus with the shipped rules, and the shipped Alertmanager route.
struct Fleet {
    daemons: [Daemon; 3],
    prometheus: Prometheus,
    alertmanager: Alertmanager,
    hooks: Receiver,
}

impl Fleet {
    fn start(push: bool) -> Self {
        let hooks = Receiver::start();
        let route = shipped("prometheus/alertmanager.yml");
        assert!(route.contains("https://hooks.example.com") && route.contains("group_wait: 30s"));
        let alertmanager = Alertmanager::start(
            &route.replace("https://hooks.example.com", &hooks.url("")).replace("wait: 30s", "wait: 15s"),
        );
        let daemons = NODES.map(|node| {
            let mut daemon = Daemon::new().flag("--node", node);
            if push {
                daemon = daemon.flag("--alertmanager", alertmanager.url());
            }
            daemon.write(LOG, "");
            daemon.start();
            daemon
        });
        let prometheus = Prometheus::scraping(
            &daemons.each_ref().map(|daemon| daemon.port),
            &format!(
                "rule_files: [{:?}]\nalerting: {{alertmanagers: [{{static_configs: [{{targets: ['127.0.0.1:{}']}}]}}]}}",
                repository("config/prometheus/rules.yml"),
                alertmanager.port()
            ),
        );
        wait_until("three targets", || prometheus.query("up == 1").len() == NODES.len());
        Self { daemons, prometheus, alertmanager, hooks }
    }

    /// The nodes notice one after another, as real ones do.
    fn suffer_an_outage(&self) {
        for (count, daemon) in (1..).zip(&self.daemons) {
            daemon.append(LOG, storm(REFUSED, 100));
            let critical = r#"klogwatch_incident_active{severity="critical"}"#;
            wait_until("a critical incident", || self.prometheus.query(critical).len() == count);
        }
    }

    /// The first notification holds every alert, so nothing is left for a second.
    fn assert_one_page(&self) {
        let requests = self.hooks.wait_for(1);
        let [page] = &requests[..] else { panic!("{requests:#?}") };
        assert_eq!(page.target, "POST /pager");
        assert_eq!(page.body["groupLabels"]["cause"], "apiserver-unreachable");
        let alerts = page.body["alerts"].as_array().unwrap();
        let mut nodes: Vec<_> =
            alerts.iter().map(|alert| alert["labels"]["node"].as_str().unwrap()).collect();
        nodes.sort_unstable();
        assert_eq!(nodes, NODES);
        assert_eq!(self.alertmanager.firing().len(), NODES.len());
    }
}

fn shipped(path: &str) -> String {
    fs::read_to_string(repository("config").join(path)).unwrap()
}

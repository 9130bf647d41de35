//! A log that is gone or cannot be read is an alert, and its silence ends nothing.

use std::fs;

use super::node::Node;
use klogwatch_model::{IncidentSeverity, Span};

const LOG: &str = "kube-scheduler.log";
const REFUSED: &str = r#"Get "https://10.0.0.1:6443/api/v1/nodes": dial tcp 10.0.0.1:6443: connect: connection refused"#;

fn node_in_an_outage() -> Node {
    let mut node = Node::started(&["*.log"]);
    for _ in 0..60 {
        node.append(LOG, node.line('E', REFUSED));
        node.run_for(2);
    }
    assert!(is_paging(&mut node));
    node
}

fn is_paging(node: &mut Node) -> bool {
    let mut incidents = node.reader().announced().into_iter();
    incidents.any(|it| it.current_severity == IncidentSeverity::Critical && it.ended_at.is_none())
}

fn warnings(node: &mut Node) -> Vec<String> {
    let incidents = node.reader().announced().into_iter();
    let own = incidents.filter(|incident| &*incident.component == "klogwatch");
    own.map(|incident| incident.title.to_string()).collect()
}

#[test]
fn a_log_that_is_gone_is_a_warning_and_keeps_its_page_across_restarts() {
    for is_down in [false, true] {
        let mut node = node_in_an_outage();
        node.save();
        node.remove(LOG);
        if is_down {
            node.start();
        }
        for _ in 0..2 {
            node.run_for(200);
            assert!(is_paging(&mut node), "down: {is_down}");
            let before = node.reader().warnings();
            node.restart();
            assert_eq!(node.reader().warnings(), before);
            assert_eq!(warnings(&mut node), ["The log of kube-scheduler is gone"]);
            assert_eq!(node.sources().lost[0].component, "kube-scheduler");
        }

        node.log(LOG, 1);
        node.run_for(200);
        assert!(!is_paging(&mut node) && warnings(&mut node).is_empty());
    }
}

#[test]
fn a_log_that_cannot_be_read_is_a_warning_and_keeps_its_page() {
    let mut node = node_in_an_outage();
    node.rename(LOG, "kube-scheduler.log.1");
    // Permissions would not stop a test that runs as root.
    fs::create_dir(node.path(LOG)).unwrap();
    for _ in 0..2 {
        node.run_for(200);
        node.restart();
        assert_eq!(
            warnings(&mut node),
            ["The log of kube-scheduler cannot be read"]
        );
        assert!(is_paging(&mut node) && node.sources().lost.is_empty());
    }
}

#[test]
fn a_rotation_a_replaced_pod_and_a_workload_that_leaves_are_no_warning() {
    let pod = |name: &str, uid: u8| {
        let container = name.trim_end_matches("-cp1").trim_end_matches("-x7k2p");
        format!("pods/kube-system_{name}_{uid}/{container}/0.log")
    };
    let leaving = [
        pod("etcd-cp1", 1),
        pod("cloud-controller-manager-x7k2p", 2),
        "app.log".into(),
    ];
    let mut node = Node::started(&["*.log", "pods/*/*/*.log"]);
    leaving.iter().for_each(|log| node.log(log, 1));
    node.log(LOG, 1);
    node.read();
    leaving.iter().for_each(|log| node.remove(log));
    node.rename(LOG, "kube-scheduler.log.1");
    for second in 0..40 {
        if second == 10 {
            node.log(LOG, 1);
            node.log(&pod("etcd-cp1", 3), 1);
        }
        node.run_for(1);
        assert_eq!(warnings(&mut node), [""; 0]);
    }
}

#[test]
fn a_log_that_is_gone_for_good_can_be_dismissed_or_deselected() {
    for is_dismissed in [false, true] {
        let mut node = Node::started(&["*.log"]);
        node.log("kubelet.log", 1);
        node.read();
        node.remove("kubelet.log");
        node.run_for(20);
        let id = node.reader().warnings()[0].id;
        if is_dismissed {
            assert!(node.reader().dismiss_lost_log(id));
        } else {
            node.settings.exclude = vec!["kubelet.log".parse().unwrap()];
        }
        node.restart();
        node.run_for(20);
        assert_eq!(warnings(&mut node), [""; 0]);
    }
}

#[test]
fn a_disk_that_hangs_holds_up_only_its_own_logs() {
    let mut node = Node::started(&["*.log"]);
    node.log(LOG, 1);
    node.log("etcd.log", 1);
    node.read();
    let path = node.path("etcd.log");
    let hang = node.reader().tailer.hang(&path);
    node.log(LOG, 2);
    node.log("etcd.log", 4);
    node.run_for(20);
    assert_eq!(node.events(), 4);
    assert_eq!(warnings(&mut node), ["The log of etcd cannot be read"]);

    drop(hang);
    while node.events() < 8 {}
    assert_eq!(
        (
            node.events(),
            node.sources().gaps,
            warnings(&mut node).len()
        ),
        (8, 0, 0)
    );
}

#[test]
fn a_writer_that_never_reopens_its_log_is_read_after_any_silence() {
    for is_deleted in [false, true] {
        let mut node = Node::started(&["*.log"]);
        let writer = node.open(LOG);
        node.log(LOG, 1);
        node.read();
        for day in 10..22 {
            let copy = format!("{LOG}-202603{day}");
            node.rename(LOG, &copy);
            node.append(LOG, "");
            node.read();
            if is_deleted {
                node.remove(&copy);
            }
            node.read();
            node.pass(Span::minutes(24 * 60));
            node.read();
            if !is_deleted && day == 15 {
                node.restart();
            }
        }
        for events in [2, 3] {
            node.write(&writer, node.line('E', "Failed"));
            assert_eq!(
                (node.events(), node.sources().gaps),
                (events, 0),
                "deleted: {is_deleted}"
            );
        }
        node.restart();
        assert_eq!((node.events(), node.sources().gaps), (3, is_deleted.into()));
    }
}

#[test]
fn a_line_in_a_deleted_file_that_was_let_go_is_a_gap() {
    let mut node = Node::started(&["*.log"]);
    let writer = node.open(LOG);
    node.log(LOG, 1);
    node.read();
    node.remove(LOG);
    node.log(LOG, 1);
    node.run_for(10);
    assert_eq!(node.sources().gaps, 0);
    node.write(&writer, node.line('E', "Failed"));
    assert_eq!((node.events(), node.sources().gaps), (2, 1));
}

#[test]
fn a_log_in_a_folder_that_cannot_be_searched_is_unreadable_and_not_gone() {
    let mut node = Node::started(&["logs/*.log"]);
    node.log("logs/etcd.log", 1);
    node.read();
    // A link to itself stops root too.
    node.rename("logs", "aside");
    std::os::unix::fs::symlink("logs", node.path("logs")).unwrap();
    for _ in 0..2 {
        node.run_for(20);
        assert_eq!(warnings(&mut node), ["The log of etcd cannot be read"]);
        assert_eq!(
            (node.sources().lost.len(), node.sources().followed.len()),
            (0, 1)
        );
        node.restart();
    }
}

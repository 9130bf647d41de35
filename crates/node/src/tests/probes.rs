//! Probes of servers that the tests start on the loopback address.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;

use super::*;
use crate::config::NodeConfig;
use crate::machine::Machine;
use crate::probe::{Answer, Health, ask};
use crate::proc::Proc;
use crate::processes::Processes;
use crate::{Options, checks, examine_root};
use klogwatch_model::Span;

/// Its port, and the head of each request.
fn serve(reply: fn(&str) -> &'static str) -> (u16, mpsc::Receiver<String>) {
    let (listener, (asked, requests)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
            let response = format!("HTTP/1.0 {}", reply(&head));
            let _ = asked.send(head);
            let _ = stream.write_all(response.as_bytes());
        }
    });
    (port, requests)
}

fn answer(component: &str, port: u16) -> Answer {
    let url = format!("http://127.0.0.1:{port}/readyz").parse().unwrap();
    ask(vec![(component.to_owned(), url)])
        .unwrap()
        .remove(component)
        .unwrap()
}

#[test]
fn a_probe_is_one_plain_get_that_follows_no_redirect() {
    let (port, requests) = serve(|_| "302 Found\r\nLocation: /elsewhere\r\n\r\n");
    assert_eq!(answer("kubelet", port).health, Health::Unknown);
    let requests = Vec::from_iter(requests.try_iter());
    assert_eq!(requests.len(), 1);
    assert!(requests[0].starts_with("GET /readyz ") && !requests[0].contains("authorization"));
}

#[test]
fn a_probe_tells_well_from_failing_from_hung() {
    let health = |reply| answer("kube-apiserver", serve(reply).0).health;
    assert_eq!(health(|_| "200 OK\r\n\r\nok"), Health::Passes);
    assert_eq!(health(|_| "401 Unauthorized\r\n\r\n"), Health::Unknown);
    assert_eq!(
        health(
            |_| "500 Error\r\n\r\n[+]ping ok\n[-]etcd failed: reason withheld\n[-]`id` failed\n"
        ),
        Health::Fails(500, vec!["etcd".to_owned()])
    );
    let hung = TcpListener::bind("127.0.0.1:0").unwrap();
    assert_eq!(
        answer("kubelet", hung.local_addr().unwrap().port()).health,
        Health::NoAnswer
    );
}

#[test]
fn etcd_s_metrics_give_its_leader_and_its_quota() {
    let (port, _) = serve(|head| {
        if head.starts_with("GET /metrics") {
            "200 OK\r\n\r\n# HELP etcd_server_has_leader 1\netcd_server_has_leader 0\netcd_server_quota_backend_bytes 2.147483648e+09\n"
        } else {
            "503 Unavailable\r\n\r\n"
        }
    });
    let etcd = answer("etcd", port).etcd;
    assert_eq!(
        (etcd.has_leader, etcd.quota, etcd.size),
        (Some(false), Some(2 << 30), None)
    );
}

#[test]
fn only_the_node_s_own_addresses_are_targets() {
    let node = Node::running();
    let targets = || {
        let root = node.root();
        let (config, proc) = (NodeConfig::of(&root), Proc::Copy(&root));
        let processes = Processes::default().updated(&proc, &config.services, Span::ZERO);
        let machine = Machine::read(&proc, true, &mut Inspection::default());
        let targets = checks::targets(&config, &processes, &machine);
        Vec::from_iter(targets.into_iter().map(|(_, url)| url.to_string()))
    };
    assert_eq!(
        targets(),
        [
            "http://127.0.0.1:2381/readyz",
            "https://192.168.56.10:6443/readyz",
            "https://127.0.0.1:10257/healthz",
            "https://127.0.0.1:10259/readyz",
            "http://127.0.0.1:10248/healthz",
        ]
    );
    node.write(
        APISERVER,
        node.read(APISERVER)
            .replace("host: 192.168.56.10", "host: 192.0.2.1"),
    );
    assert!(!targets().concat().contains(":6443"));
}

#[test]
fn a_copy_is_never_probed() {
    let ((port, requests), node) = (serve(|_| "200 OK\r\n\r\n"), Node::running());
    // Only etcd is left, and its health address is the server above.
    for pid in [KUBELET_PID, API_PID, MANAGER_PID, SCHEDULER_PID] {
        node.end(pid);
    }
    let etcd = "/etc/kubernetes/manifests/etcd.yaml";
    node.write(etcd, node.read(etcd).replace("2381", &port.to_string()));

    let now = day("2027-01-01");
    examine_root(
        node.0.path(),
        Options {
            now,
            at: None,
            probes: true,
        },
    );
    let mut watcher = crate::Watcher::new(node.0.path(), Default::default());
    watcher.look(now, Span::ZERO);
    watcher.probe(&["etcd".into()], Span::ZERO);
    assert_eq!(requests.try_iter().count(), 0);
}

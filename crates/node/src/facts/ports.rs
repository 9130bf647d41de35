//! An address that the node does not have, a port that another process holds, and one that a firewall drops.

use std::net::{IpAddr, SocketAddr};

use super::host::sysctl;
use super::kubelet::Kubelet;
use crate::inspection::{Describe, Inspection, fact};
use crate::network::{bindings, reaches, unanswered};
use crate::node::Node;
use crate::proc::Proc;
use crate::processes::Process;
use crate::program::{API_SERVER, ETCD, Program};
use crate::services::Service;
use klogwatch_model::{Distribution, Fact, FactKind, Span};

/// A process that ends gives its port back within this time.
const CLOSING_TIME: Span = Span::seconds(2);

pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    let Some(proc) = node.proc else {
        return;
    };
    for service in &node.config.services {
        inspection
            .facts
            .extend(foreign_address(node, proc, service));
        inspection.facts.extend(held(node, proc, service));
    }
    inspection.facts.extend(foreign_node_ip(node));
    inspection.facts.extend(no_default_route(node, proc));
    // The whole table of connections is dear to read.
    if node.watch.is_none_or(|watch| watch.is_in_doubt) {
        inspection.facts.extend(dropped(node, proc));
    }
    if node.machine.addresses.is_some() && node.machine.listeners.is_some() {
        inspection
            .checked
            .push("the control plane's addresses and ports".to_owned());
    }
}

/// During a boot, DHCP may not have answered yet.
fn is_foreign(node: &Node<'_>, address: IpAddr) -> bool {
    !address.is_unspecified()
        && node.machine.has_address(address) == Some(false)
        && !node.is_booting()
}

fn foreign_address(node: &Node<'_>, proc: &Proc<'_>, service: &Service) -> Option<Fact> {
    let may_bind_any = |address: IpAddr| {
        let family = if address.is_ipv4() { "ipv4" } else { "ipv6" };
        sysctl(proc, &format!("net.{family}.ip_nonlocal_bind")) == Some(1)
    };
    let mut bound = bindings(&service.program)
        .into_iter()
        .map(|(flag, socket)| (flag, socket.ip()));
    let (flag, address) =
        bound.find(|&(_, address)| is_foreign(node, address) && !may_bind_any(address))?;
    let file = service.setting(&[flag])?.file;
    Some(not_on_node(&service.program, &file, flag, address).stopping())
}

fn foreign_node_ip(node: &Node<'_>) -> Option<Fact> {
    let kubelet = Kubelet::of(node)?;
    let setting = kubelet.setting(&["--node-ip"])?;
    let mut addresses = setting
        .value
        .split(',')
        .filter_map(|address| address.parse().ok());
    let address = addresses.find(|&address| is_foreign(node, address))?;
    Some(not_on_node(
        &kubelet.service.program,
        &setting.file,
        &setting.name,
        address,
    ))
}

fn not_on_node(program: &Program, file: &str, flag: &str, address: IpAddr) -> Fact {
    let summary = format!("{flag} in {file} names {address}, which no interface of this node has.");
    let give_back = format!(
        "Give the node its address {address} back, and make it static: certificates and etcd's members name it too. \
         `ip -brief address` shows what it has now."
    );
    let move_on = match (program.distribution, &program.container) {
        (Distribution::Kubeadm, Some(_)) => format!(
            "To keep a new address, put it in each file that `grep -rlF {address} /etc/kubernetes` lists, issue the \
             certificates of the API server and of etcd anew for it, and run `etcdctl member update`."
        ),
        _ => format!(
            "To keep a new address, change it {}.",
            program.where_to_edit_in(file)
        ),
    };
    fact(
        FactKind::AddressNotOnNode,
        file,
        Some(&program.component),
        summary,
        [give_back, move_on],
    )
}

/// With no address to advertise, the API server takes that of the default route.
fn no_default_route(node: &Node<'_>, proc: &Proc<'_>) -> Option<Fact> {
    let api = node.config.known(API_SERVER)?;
    let is_told = api.value("--advertise-address").is_some()
        || !bindings(&api.program).first()?.1.ip().is_unspecified();
    if is_told || node.is_booting() || !node.processes.is_absent(API_SERVER) {
        return None;
    }
    let is_default = |row: String| row.split_whitespace().nth(1) == Some("00000000");
    let is_default_six = |row: String| row.starts_with(&"0".repeat(32)) && !row.ends_with(" lo");
    let mut six = proc.rows(&proc.net("ipv6_route")).into_iter().flatten();
    if proc.rows(&proc.net("route")).ok()?.any(is_default) || six.any(is_default_six) {
        return None;
    }
    let summary = format!(
        "The node has no default route, and {} gives the API server no --advertise-address.",
        api.program.file
    );
    let advice = [format!(
        "Put the default route back, or set --advertise-address {}.",
        api.program.where_to_edit()
    )];
    let found = fact(
        FactKind::HostUnfit,
        "/proc/net/route",
        Some(API_SERVER),
        summary,
        advice,
    );
    Some(found.titled("The node has no default route").stopping())
}

/// A component that runs has its port: it would have exited without.
fn held(node: &Node<'_>, proc: &Proc<'_>, service: &Service) -> Option<Fact> {
    let Program {
        component,
        file,
        distribution,
        container,
        ..
    } = &service.program;
    if !node.has_been_absent_for(component, CLOSING_TIME)
        || service.value("--permit-port-sharing") == Some("true")
    {
        return None;
    }
    let wanted = bindings(&service.program);
    let mut listeners = node.machine.listeners.iter().flatten();
    let open = listeners.find(|open| wanted.iter().any(|(_, at)| collide(open.local, *at)))?;
    let (port, holder) = (open.local.port(), holder_of(proc, open.inode));
    let summary = format!(
        "{} listens on port {port}, which {file} needs.",
        holder.as_deref().unwrap_or("Another process")
    );
    let mut advice = vec![match holder {
        Some(holder) => {
            format!("Stop {holder}, or move it to another port, and keep it from starting again.")
        }
        None => format!(
            "Stop the process that `ss -ltnp 'sport = :{port}'` names, or move it to another port."
        ),
    }];
    if *distribution == Distribution::Kubeadm && container.is_some() {
        advice.push(format!(
            "The kubelet then starts {component} within five minutes, or at once after `systemctl restart kubelet`."
        ));
    }
    Some(fact(FactKind::PortHeld, file, Some(component), summary, advice).stopping())
}

fn collide(open: SocketAddr, wanted: SocketAddr) -> bool {
    // Go binds both families for either wildcard. Another program's `::` may be for IPv6 alone.
    let covers = open.ip().is_unspecified() && open.is_ipv4() == wanted.is_ipv4();
    open.port() == wanted.port()
        && (open.ip() == wanted.ip() || covers || wanted.ip().is_unspecified())
}

/// Its name and pid, where we may see its sockets.
fn holder_of(proc: &Proc<'_>, inode: u64) -> Option<String> {
    let socket = Some(format!("socket:[{inode}]"));
    let holds_it = |pid: &u32| {
        let open = proc.numbers_in(&format!("{pid}/fd"));
        open.iter()
            .any(|fd| proc.link(&format!("{pid}/fd/{fd}")) == socket)
    };
    let pid = proc.numbers_in("").into_iter().find(holds_it)?;
    Some(format!("{} (pid {pid})", Process::read(proc, pid)?.name))
}

/// The kernel itself answers for a port that is open, unless its queue is full or a rule drops the packet.
fn dropped(node: &Node<'_>, proc: &Proc<'_>) -> Option<Fact> {
    let listeners = node.machine.listeners.as_ref()?;
    unanswered(proc).into_iter().find_map(|socket| {
        let to = socket.remote;
        let is_ready = listeners.iter().any(|open| reaches(to, open.local) && open.waiting == 0);
        if !is_ready || !node.machine.has_address(to.ip())? {
            return None;
        }
        let serves = |it: &&Service| bindings(&it.program).iter().any(|(_, at)| reaches(to, *at));
        let (server, port) = (node.config.services.iter().find(serves)?.component(), to.port());
        let summary = format!("{server} listens on port {port}, but this node's own connections to it get no answer.");
        let advice = [format!(
            "Remove the firewall rule that drops port {port}. `iptables-save | grep -E 'DROP|{port}'` or `nft list ruleset` shows it."
        )];
        let (client, cause) = if server == ETCD { (API_SERVER, "etcd-unavailable") } else { (server, "apiserver-unreachable") };
        let found = fact(FactKind::HostUnfit, "/proc/net/tcp", Some(client), summary, advice);
        Some(found.titled("A firewall drops a port of the control plane").caused_by(cause))
    })
}

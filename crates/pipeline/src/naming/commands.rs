//! Reads the command that was pasted above a log: `kubectl logs etcd-cp1`, `journalctl -u kubelet`.

use klogwatch_model::{Programs, Role};
use klogwatch_model::{component_of_program, node_of_static_pod, workload_of_pod};

/// What stands before a program's name in a command that shows its log, or in that command's heading.
const LEADS: [&str; 7] = [
    " logs ",
    " describe pod",
    "journalctl ",
    "systemctl status ",
    "● ",
    "× ",
    " service ",
];
const PROMPT_ENDS: [char; 6] = ['$', '#', '>', '%', '➜', '❯'];
const KUBECTL_NAMES: [&str; 3] = ["kubectl", "oc", "k"];
const KUBECTL_FLAGS_WITH_VALUES: [&str; 11] = [
    "-c",
    "--container",
    "-l",
    "--selector",
    "-n",
    "--namespace",
    "--context",
    "--kubeconfig",
    "--since",
    "--since-time",
    "--tail",
];

/// The program whose log this line asks for.
pub fn asked_for(line: &str) -> Option<&str> {
    typed_command(line).or_else(|| mentioned(line))
}

/// The program whose usage text this line is from: `ledger serve [flags]`, or `Usage of /bin/ledger:`.
pub fn in_usage(line: &str) -> Option<&str> {
    let line = line.trim();
    let command = line
        .strip_suffix(" [flags]")
        .or_else(|| line.strip_prefix("Usage of ")?.strip_suffix(':'))?;
    let mut words = command.split(' ');
    let program = component_of_program(words.next()?)?;
    (is_name(program) && words.all(is_name)).then_some(program)
}

/// A command at a prompt, or alone on its line, may name any program.
fn typed_command(line: &str) -> Option<&str> {
    if !line.contains(" logs ") && !line.contains("journalctl ") {
        return None;
    }
    let words: Vec<&str> = line
        .split_whitespace()
        .take_while(|&it| it != "|")
        .collect();
    let is_tool = |word: &&str| KUBECTL_NAMES.contains(word) || *word == "journalctl";
    let (before, command) = words.split_at(words.iter().position(is_tool)?);
    // `sudo` and a distribution's own binary may stand between the prompt and the tool.
    let prompt = before.iter().rfind(|word| word.ends_with(PROMPT_ENDS));
    let is_typed = prompt.is_some() || matches!(before, [] | ["sudo"]);
    let name = match command {
        _ if !is_typed => None,
        ["journalctl", arguments @ ..] => unit(arguments),
        _ => container(command),
    };
    name.filter(|name| is_name(name))
}

fn unit<'a>(arguments: &[&'a str]) -> Option<&'a str> {
    // Short flags run together, as in `-xeu`.
    let is_flag = |flag: &str| flag == "--unit" || !flag.starts_with("--") && flag.ends_with('u');
    component_of_program(value_of(arguments, is_flag)?)
}

fn container<'a>(command: &[&'a str]) -> Option<&'a str> {
    let from_verb = &command[command.iter().position(|&word| word == "logs")?..];
    let mut operands = from_verb.windows(2).filter_map(|pair| {
        let is_operand = !pair[1].starts_with('-') && !KUBECTL_FLAGS_WITH_VALUES.contains(&pair[0]);
        is_operand.then_some(pair[1])
    });
    // `pod/web-0`, `deploy/web`.
    let pod = operands.next()?.rsplit('/').next()?;
    let container = value_of(command, |flag| matches!(flag, "-c" | "--container"));

    let programs = Programs::built_in();
    let workload = workload_of_pod(pod);
    let is_deployment = pod[workload.len()..].matches('-').count() == 2;
    let static_pod = programs
        .all()
        .iter()
        .find(|program| !is_deployment && node_of_static_pod(pod, &program.name).is_some());
    match (container, static_pod.or(programs.of_workload(workload))) {
        (Some(container), _) if programs.named(container).is_some() => Some(container),
        // A sidecar's log is not the control plane's.
        (Some(container), Some(program)) if program.role != Role::AddOn => Some(container),
        (_, Some(program)) => Some(&program.name),
        (_, None) => Some(workload),
    }
}

fn value_of<'a>(words: &[&'a str], is_flag: impl Fn(&str) -> bool) -> Option<&'a str> {
    let mut flags = words
        .iter()
        .enumerate()
        .filter(|(_, it)| it.starts_with('-'));
    flags.find_map(|(at, word)| match word.split_once('=') {
        Some((flag, value)) => is_flag(flag).then_some(value),
        None => words.get(at + 1).copied().filter(|_| is_flag(word)),
    })
}

/// Not a placeholder, such as `$POD` or `<name>`.
fn is_name(word: &str) -> bool {
    let is_allowed =
        |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || "-.@".contains(it);
    !word.is_empty() && word.chars().all(is_allowed)
}

/// A heading or a hint counts only where it names one of the node's own programs.
fn mentioned(line: &str) -> Option<&'static str> {
    let rests = LEADS
        .iter()
        .filter_map(|lead| Some(line.split_once(lead)?.1));
    rests
        .flat_map(|rest| rest.split([' ', '=', '/']))
        .find_map(|word| {
            Programs::built_in().all().iter().find(|program| {
                let rest = word.strip_prefix(&program.name);
                let is_named = rest.is_some_and(|it| it.is_empty() || it.starts_with(['-', '.']));
                is_named && program.role != Role::AddOn && !program.text.banners.is_empty()
            })
        })
        .map(|program| &*program.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_names_the_program_whose_log_it_shows() {
        for (line, program) in [
            ("$ kubectl -n kube-system logs etcd-ctrl2", "etcd"),
            (
                "kubectl logs -n dns --tail 5 coredns-6c7d9b4f58-k2wpn",
                "coredns",
            ),
            (
                "[ops@a ~]# k logs -f deploy/ingress-nginx-controller",
                "ingress-nginx",
            ),
            ("~ ➜ sudo k3s kubectl logs billing-0 | tail", "billing"),
            ("oc logs etcd-operator-6c7d9b4f58-k2wpn", "etcd-operator"),
            ("oc logs etcd-m0 -c etcd-metrics", "etcd-metrics"),
            ("sudo journalctl -xeu rke2-server", "rke2"),
            ("$ journalctl --unit=billing.service", "billing"),
            ("● kubelet.service - The Kubernetes Node Agent", "kubelet"),
            ("- 'journalctl -xeu kubelet -n 9'", "kubelet"),
        ] {
            assert_eq!(asked_for(line), Some(program), "{line}");
        }
    }

    #[test]
    fn a_usage_text_names_its_program() {
        assert_eq!(in_usage("  ledger serve [flags]"), Some("ledger"));
        assert_eq!(in_usage("Usage of /opt/bin/ledger:"), Some("ledger"));
        assert_eq!(in_usage("Run it as: ledger [flags]"), None);
    }

    #[test]
    fn a_hint_or_a_placeholder_names_nothing() {
        for line in [
            "You can use kubectl logs to see why",
            "$ kubectl logs $POD",
            "$ docker logs 0a0b0c0d0e0f",
            "$ journalctl -xe",
        ] {
            assert_eq!(asked_for(line), None, "{line}");
        }
    }
}

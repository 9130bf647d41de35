//! config/kubernetes: a real API server admits it, and what it stored is then run.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::program::{run, spawn};
use crate::support::logs::{REFUSED, klog, storm};
use crate::support::{free_port, get, repository, wait_for, wait_until};

const COMPONENTS: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

#[test]
#[ignore = "needs etcd, kube-apiserver, kubectl and bwrap"]
fn the_daemon_set_is_admitted_and_finds_an_outage_on_kops_and_on_kubeadm() {
    let cluster = Cluster::start();
    run(cluster.kubectl().args(["apply", "--warnings-as-errors", "-k"]).arg(repository("config/kubernetes")));
    let spec = pod_spec(&cluster, "klogwatch", "daemonset/klogwatch");
    cluster.run("--namespace=klogwatch create serviceaccount default", "");
    admit(&cluster, "klogwatch", &spec).unwrap();

    enforce(&cluster, "baseline");
    let refusal = admit(&cluster, "baseline", &spec).unwrap_err();
    assert!(refusal.contains("violates PodSecurity") && refusal.contains("hostPath"), "{refusal}");

    for (lay_out, followed) in [(kops as fn(&Path), "/var/log/kube-scheduler.log"), (kubeadm, "/0.log")] {
        let node = tempfile::tempdir().unwrap();
        lay_out(&node.path().join("var/log"));
        let sources = run_until_incident(&cluster, &spec, &spec["containers"][0], node.path());
        assert_eq!(sources.len(), COMPONENTS.len(), "{sources:?}");
        assert!(sources.iter().any(|source| source.ends_with(followed)), "{sources:?}");
        assert!(fs::read_dir(node.path().join("var/lib/klogwatch")).unwrap().next().is_some());
    }
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kubectl and bwrap"]
fn the_sidecar_meets_restricted_and_reads_its_neighbour_s_log() {
    let cluster = Cluster::start();
    enforce(&cluster, "restricted");
    let apply = ["apply", "--namespace=restricted", "--warnings-as-errors", "-k"];
    run(cluster.kubectl().args(apply).arg(repository("config/kubernetes/sidecar")));
    let spec = pod_spec(&cluster, "restricted", "deployment/my-controller");
    admit(&cluster, "restricted", &spec).unwrap();

    let mut lax = spec.clone();
    lax["initContainers"][0]["securityContext"] = json!({});
    let refusal = admit(&cluster, "restricted", &lax).unwrap_err();
    assert!(refusal.contains("violates PodSecurity"), "{refusal}");

    let node = tempfile::tempdir().unwrap();
    write(&node.path().join("logs/my-controller.log"), &storm(REFUSED, 40), 0o644);
    let sources = run_until_incident(&cluster, &spec, &spec["initContainers"][0], node.path());
    assert_eq!(sources, ["/var/log/app/my-controller.log"]);
}

#[test]
#[ignore = "needs kubectl"]
fn the_monitoring_component_builds_once_it_is_uncommented() {
    let folder = tempfile::tempdir().unwrap();
    run(Command::new("cp").arg("-R").arg(repository("config/kubernetes/.")).arg(folder.path()));
    let path = folder.path().join("kustomization.yaml");
    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, text.replace("# components:\n# ", "components:\n")).unwrap();

    let built = run(Command::new("kubectl").arg("kustomize").arg(folder.path()));
    for kind in ["PodMonitor", "PrometheusRule"] {
        let head = format!("kind: {kind}\nmetadata:\n  name: klogwatch\n  namespace: klogwatch\n");
        assert!(built.contains(&head), "{built}");
    }
}

#[test]
fn the_prometheus_rule_holds_the_rules() {
    let path = "config/kubernetes/monitoring/prometheusrule.yaml";
    let expected = run(&mut Command::new(repository("scripts/prometheus-rule")));
    assert!(
        fs::read_to_string(repository(path)).unwrap() == expected,
        "run: scripts/prometheus-rule >{path}"
    );
}

/// Makes a namespace that is named after the Pod Security level that it enforces.
fn enforce(cluster: &Cluster, level: &str) {
    cluster.run(&format!("create namespace {level}"), "");
    cluster.run(&format!("label namespace {level} pod-security.kubernetes.io/enforce={level}"), "");
    cluster.run(&format!("--namespace={level} create serviceaccount default"), "");
}

fn stored(cluster: &Cluster, namespace: &str, object: &str) -> Value {
    serde_json::from_str(&cluster.run(&format!("--namespace={namespace} get {object} --output=json"), ""))
        .unwrap()
}

fn pod_spec(cluster: &Cluster, namespace: &str, workload: &str) -> Value {
    stored(cluster, namespace, workload)["spec"]["template"]["spec"].take()
}

/// Pod Security is enforced only on pods, and no controller is here to make them.
fn admit(cluster: &Cluster, namespace: &str, spec: &Value) -> Result<String, String> {
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "pod-"}, "spec": spec});
    cluster.attempt(&format!("--namespace={namespace} create --filename=-"), &pod.to_string())
}

/// Does the kubelet's part: the container's arguments, variables and mounts, on a read-only root and
/// with no capability. Only the address differs. Returns the logs that it follows.
fn run_until_incident(cluster: &Cluster, spec: &Value, container: &Value, node: &Path) -> Vec<String> {
    let mut command = Command::new("bwrap");
    command.args([
        "--die-with-parent",
        "--unshare-pid",
        "--clearenv",
        "--cap-drop",
        "ALL",
        "--proc",
        "/proc",
    ]);
    // The test's binary, unlike the image's, is linked dynamically.
    for libraries in ["/lib", "/lib64"] {
        command.args(["--ro-bind-try", libraries, libraries]);
    }
    command.args(["--ro-bind", env!("CARGO_BIN_EXE_klogwatch"), "/klogwatch"]);
    for mount in list(&container["volumeMounts"]) {
        let volume = list(&spec["volumes"]).iter().find(|volume| volume["name"] == mount["name"]).unwrap();
        command.arg(if mount["readOnly"] == true { "--ro-bind" } else { "--bind" });
        command.arg(provide(cluster, volume, node)).arg(text(&mount["mountPath"]));
    }
    for variable in list(&container["env"]) {
        command.args(["--setenv", text(&variable["name"]), variable["value"].as_str().unwrap_or("cp7")]);
    }
    let address = format!("127.0.0.1:{}", free_port());
    command.args(["--setenv", "KLOGWATCH_LISTEN", &address, "--remount-ro", "/", "/klogwatch"]);
    let mut process = spawn(command.args(list(&container["args"]).iter().map(text)));

    let fetch = |path: &str| get(&format!("http://{address}{path}"));
    for probe in ["startupProbe", "readinessProbe", "livenessProbe"] {
        let Some(path) = container[probe]["httpGet"]["path"].as_str() else { continue };
        wait_until(probe, || {
            assert_eq!(process.0.try_wait().unwrap(), None, "the container exited");
            fetch(path).is_some()
        });
    }
    let incident = r#"klogwatch_incident_active{cause="apiserver-unreachable""#;
    let metrics = wait_for("the incident", || fetch("/metrics").filter(|metrics| metrics.contains(incident)));
    for expected in
        [r#"node="cp7""#, "klogwatch_sources_unreadable 0", "klogwatch_state_last_save_successful 1"]
    {
        assert!(metrics.contains(expected), "no {expected} in {metrics}");
    }
    let sources: Value = serde_json::from_str(&fetch("/api/v1/sources").unwrap()).unwrap();
    list(&sources["followed"]).iter().map(|source| text(&source["name"]).to_owned()).collect()
}

/// The folder of `node` that backs a volume.
fn provide(cluster: &Cluster, volume: &Value, node: &Path) -> PathBuf {
    let path = volume["hostPath"]["path"].as_str().unwrap_or(text(&volume["name"]));
    let folder = node.join(path.trim_start_matches('/'));
    fs::create_dir_all(&folder).unwrap();
    if let Some(name) = volume["projected"]["sources"][0]["configMap"]["name"].as_str() {
        let map = stored(cluster, "klogwatch", &format!("configmap/{name}"));
        for (file, content) in map["data"].as_object().unwrap() {
            fs::write(folder.join(file), text(content)).unwrap();
        }
    }
    folder
}

/// Flat logs and an audit log, and each line again in its pod's folder.
fn kops(logs: &Path) {
    kubeadm(logs);
    for component in COMPONENTS {
        write(&logs.join(format!("{component}.log")), &lines(component), 0o400);
    }
    write(&logs.join("kube-apiserver-audit.log"), "{\"kind\":\"Event\"}\n", 0o600);
}

fn kubeadm(logs: &Path) {
    fs::create_dir_all(logs.join("containers")).unwrap();
    for component in COMPONENTS {
        let lines = lines(component);
        let wrapped = lines.lines().rev().zip(0..).map(|(line, age)| {
            format!("{:.9} stderr F {line}\n", Timestamp::now() - SignedDuration::from_secs(age * 2))
        });
        let wrapped: String = Vec::from_iter(wrapped).into_iter().rev().collect();
        let path = format!("pods/kube-system_{component}-cp7_5f2c/{component}/0.log");
        write(&logs.join(&path), &wrapped, 0o640);
        let link = logs.join(format!("containers/{component}-cp7_kube-system_{component}-9a1b.log"));
        symlink(format!("/var/log/{path}"), link).unwrap();
    }
    write(&logs.join("pods/shop_web-0_77aa/web/0.log"), "", 0o640);
}

fn lines(component: &str) -> String {
    if component == "kube-scheduler" { storm(REFUSED, 40) } else { klog('I', 0, "Caches are synced") }
}

fn write(path: &Path, content: &str, mode: u32) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

//! Data that is not where its program looks: a disk that is not mounted or is read-only, or no volume at all.

use std::path::Path;

use crate::inspection::{Describe, Inspection, fact, quoted};
use crate::mounts::{Mount, WantedMount};
use crate::node::Node;
use crate::program::{ETCD, ResolvedPath};
use crate::services::Service;
use klogwatch_model::{Fact, FactKind};

pub fn check(node: &Node<'_>, inspection: &mut Inspection) {
    inspection
        .facts
        .extend(node.config.known(ETCD).and_then(outside_volumes));
    let Some(mounts) = &node.machine.mounts else {
        return;
    };
    let mut told = Vec::new();
    for (place, (component, folder)) in node.config.data_folders().into_iter().enumerate() {
        if node.config.service(component).is_none() {
            continue;
        }
        let real = node.files.real_path(&folder);
        let holds = |mount: &str| {
            Path::new(&real).starts_with(mount) || Path::new(&folder).starts_with(mount)
        };
        let is_missing =
            |wanted: &&WantedMount| holds(&wanted.folder) && !is_mounted(node, wanted, mounts);
        // The last of the deepest is the one on top.
        let on_top = mounts
            .iter()
            .filter(|it| Path::new(&real).starts_with(&it.folder));
        let on_top = on_top.max_by_key(|mount| mount.folder.len());
        let is_datastore = place == 0 && (component == ETCD || node.config.service(ETCD).is_none());
        let found = match (node.config.mounts.iter().find(is_missing), on_top) {
            (Some(wanted), _) => not_mounted(node, component, wanted, is_datastore),
            // Some systems have a read-only root, and a folder that cannot be seen may be a link out of it.
            (None, Some(mount))
                if mount.is_read_only && (mount.folder != "/" || node.files.has(&folder)) =>
            {
                Some(read_only(component, &folder, mount))
            }
            (None, _) => None,
        };
        if let Some(found) = found.filter(|found| !told.contains(&found.path)) {
            told.push(found.path.clone());
            inspection.facts.push(found);
        }
    }
    inspection
        .checked
        .push("the mounts under the data".to_owned());
}

fn is_mounted(node: &Node<'_>, wanted: &WantedMount, mounts: &[Mount]) -> bool {
    let real = node.files.real_path(&wanted.folder);
    // A folder that cannot be seen may be a link to where the disk is.
    let may_be_link = !node.files.has(&wanted.folder);
    mounts.iter().any(|mount| {
        let is_its_disk = wanted.device.as_ref() == Some(&mount.device);
        mount.folder == real || mount.folder == wanted.folder || (may_be_link && is_its_disk)
    })
}

fn not_mounted(
    node: &Node<'_>,
    component: &str,
    wanted: &WantedMount,
    is_datastore: bool,
) -> Option<Fact> {
    let WantedMount {
        folder,
        device,
        file,
    } = wanted;
    // A slow disk may still come, unless the program has started without it.
    let is_running = node.processes.running(component).is_some();
    if node.is_booting() && !is_running {
        return None;
    }
    let what = device.as_deref().unwrap_or("a disk");
    let summary = format!(
        "{file} mounts {what} on {folder}, but nothing is mounted there, so {component} does not see the data on that disk."
    );
    let stop = match node.config.service(component).and_then(Service::unit) {
        Some(unit) => format!("`systemctl stop {}`", quoted(&unit.name)),
        None => {
            format!("`systemctl stop kubelet; crictl stop $(crictl ps -q --name '^{component}$')`")
        }
    };
    let mut advice = vec![
        format!(
            "Stop {component} ({stop}), then mount its disk: `mount {}`.",
            quoted(folder)
        ),
        format!(
            "If that fails, compare {what} in {file} with the disks that `lsblk -f` lists. Then start what you stopped."
        ),
    ];
    if is_datastore {
        advice.push(
            "Do not use a snapshot, and do not delete any file: the cluster's data is still on that disk. Afterwards restart the API \
             server, which has cached an empty cluster."
                .to_owned(),
        );
    }
    // A line that was added for the next boot takes nothing away from a program that runs.
    let is_latent = node.started_before_edit(component, file);
    let found = Fact {
        since: node.machine.boot.filter(|_| !is_latent),
        is_fatal: !is_latent && (is_datastore || !is_running),
        ..fact(
            FactKind::VolumeNotMounted,
            folder,
            Some(component),
            summary,
            advice,
        )
    };
    let title = if is_datastore {
        "The datastore's disk is not mounted"
    } else {
        "A disk is not mounted"
    };
    Some(found.titled(title).latent_if(is_latent))
}

fn read_only(component: &str, folder: &str, mount: &Mount) -> Fact {
    let summary = format!(
        "{} is mounted read-only, and {component} writes to {folder}.",
        mount.folder
    );
    let advice = [
        "See whether the kernel did that after a disk error: `dmesg --level=err,crit | tail`. If so, copy the data off before any repair."
            .to_owned(),
        format!("If the disk is healthy: `mount -o remount,rw {}`, and check its options in /etc/fstab.", quoted(&mount.folder)),
    ];
    fact(
        FactKind::HostUnfit,
        &mount.folder,
        Some(component),
        summary,
        advice,
    )
    .titled("A disk is read-only")
    .caused_by("disk-failing")
    .stopping()
}

/// The usual slip after a restore into a new folder.
fn outside_volumes(etcd: &Service) -> Option<Fact> {
    let (folder, file) = (etcd.value("--data-dir")?, &etcd.program.file);
    if !folder.starts_with('/')
        || folder.contains('$')
        || !matches!(etcd.program.place(folder), ResolvedPath::Image)
    {
        return None;
    }
    let summary = format!(
        "--data-dir in {file} names {folder}, which is in none of the pod's volumes, so etcd is empty at every start."
    );
    let advice = [format!(
        "Make --data-dir, the volume's mountPath and its hostPath all name the folder that holds the data, {}.",
        etcd.program.where_to_edit()
    )];
    let found = fact(
        FactKind::VolumeNotMounted,
        folder,
        Some(ETCD),
        summary,
        advice,
    );
    Some(
        found
            .titled("etcd's data folder is not mounted in its pod")
            .stopping(),
    )
}

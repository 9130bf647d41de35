//! Finds a full disk under the datastore, the kubelet, the runtime or the logs.

use std::os::unix::fs::MetadataExt;

use rustix::fs::{StatVfs, statvfs};

use crate::config::NodeConfig;
use crate::inspection::{Inspection, fact, quoted};
use crate::root::Root;
use klogwatch_model::{Fact, FactKind};

/// etcd makes its log in files of this size.
const MIN_FREE_BYTES: u64 = 64_000_000;
const MIN_FREE_INODES: u64 = 16;

pub fn check(root: &Root, config: &NodeConfig, inspection: &mut Inspection) {
    let data = config.data_folders().into_iter();
    let data = data.map(|(component, folder)| (Some(component), folder));
    let mut devices = Vec::new();
    for (component, folder) in data.chain([(None, "/var/log".to_owned())]) {
        let disk = root
            .locate(&folder)
            .and_then(|real| Ok((real.metadata()?.dev(), statvfs(&real)?)));
        if let Some((device, disk)) = inspection
            .read(&folder, disk)
            .filter(|(device, _)| !devices.contains(device))
        {
            devices.push(device);
            inspection.facts.extend(full(&disk, &folder, component));
        }
    }
    inspection.count(devices.len(), "disk{s} for free space");
}

/// Its words hold no figure that moves, so it stays the same fact.
pub fn full(disk: &StatVfs, folder: &str, component: Option<&str>) -> Option<Fact> {
    let is_out_of_space = disk.f_bavail.saturating_mul(disk.f_frsize) < MIN_FREE_BYTES
        && disk.f_bavail < disk.f_blocks / 20;
    let (lack, measure) = match () {
        () if is_out_of_space => ("less than 64 MB free", "-h"),
        () if disk.f_files > 0 && disk.f_favail < MIN_FREE_INODES => ("no inodes left", "--inodes"),
        () => return None,
    };
    let mount = format!("\"$(findmnt -no TARGET -T {})\"", quoted(folder));
    let advice = [
        format!("Find what fills it, and move that away or grow the disk: `du -x {measure} -d 3 {mount} | sort -h | tail`."),
        "Old logs and unused images are safe to delete: `journalctl --vacuum-size=200M`, `crictl rmi --prune`. \
         The datastore's files must stay."
            .to_owned(),
    ];
    Some(fact(
        FactKind::DiskFull,
        folder,
        component,
        format!("The disk that holds {folder} has {lack}."),
        advice,
    ))
}

//! Reads a node's files into a `NodeConfig`.

mod shared;

use std::net::IpAddr;

use serde_json::Value;

use crate::certificate::Certificates;
use crate::config::NodeConfig;
use crate::files::{Extent, Files, name_of, stem_of};
use crate::inspection::RefusedFile;
use crate::layout::Layout;
use crate::program::{API_SERVER, CONTROL_PLANE, ETCD, KUBELET, Program};
use crate::services::{Service, Starter};
use crate::static_pods::StaticPods;
use crate::units::Units;
use crate::{facts, flags, mounts, yaml};
use klogwatch_model::Distribution;

impl NodeConfig {
    pub fn of(files: &dyn Files) -> Self {
        let mut config = Self {
            layouts: Layout::all_of(files),
            ..Self::default()
        };
        if config.layouts.is_empty() {
            return config;
        }
        let units = Units::new(files);
        for layout in config.layouts.clone() {
            let first = config.programs.len();
            config.read_settings(files, layout);
            let candidates = config.read_units(files, &units, layout);
            let has_pods = config.read_pods(files, layout, &candidates, first);
            config.add_units(files, candidates, has_pods);
            config.add_lost_pods(files, layout);
        }
        config.hosts = hosts(&files.text("/etc/hosts").unwrap_or_default());
        config.mounts = mounts::wanted(files, &units, &mut config.inspection);
        facts::named_files::check(files, &config.programs, &mut config.inspection);
        config.read_certificates(files);
        config.note_last_edit(files);
        config.inspection.shared = shared::read(files, &config);
        config
    }

    fn read_settings(&mut self, files: &dyn Files, layout: &Layout) {
        let before = self.programs.len();
        for (component, file) in layout.settings(files) {
            if files.is_masked(&file) {
                continue;
            }
            let Some(text) = self.inspection.read(&file, files.text(&file)) else {
                continue;
            };
            let (component, distribution) = (component.to_owned(), layout.distribution);
            match settings(&file, &text) {
                Ok(settings) => self.programs.push(Program {
                    component,
                    file,
                    distribution,
                    settings,
                    container: None,
                }),
                Err(refusal) => {
                    self.inspection.skip(&file, refusal.reason());
                    self.invalid.push((component.clone(), file.clone()));
                    if let yaml::Refusal::Invalid(reason) = refusal {
                        self.refused.push(RefusedFile {
                            component,
                            file,
                            reason,
                        });
                    }
                }
            }
        }
        self.inspection.count(
            self.programs.len() - before,
            "file{s} of flags and settings",
        );
    }

    /// Every unit that the layout knows, whether it should run here or not.
    fn read_units(
        &mut self,
        files: &dyn Files,
        units: &Units<'_>,
        layout: &'static Layout,
    ) -> Vec<Service> {
        let mut services = Vec::new();
        for usual in &layout.units {
            let unit = units.service(&usual.name, &mut self.inspection);
            let mut service = Service::of_unit(unit, usual, layout, &self.programs);
            if usual.component == KUBELET {
                service.read_kubelet_settings(files, &mut self.inspection);
            }
            service.is_known &= !self.invalid.iter().any(|(it, _)| *it == usual.component);
            services.push(service);
        }
        services
    }

    /// Says whether one of them is of the control plane. They go before the program at `first`.
    fn read_pods(
        &mut self,
        files: &dyn Files,
        layout: &Layout,
        units: &[Service],
        first: usize,
    ) -> bool {
        let kubelet = units.iter().find(|unit| unit.component() == KUBELET);
        let chosen = kubelet.and_then(|it| it.setting(&facts::kubelet::STATIC_POD_PATH));
        let chosen = chosen.map(|it| it.value).filter(|it| it.starts_with('/'));
        let folders = Vec::from_iter(chosen.iter().chain(&layout.manifests));
        // If the kubelet is sent to the wrong folder, the usual one still says what should run.
        let holds_control_plane = |folder: &&&String| {
            let names = files.list(folder).unwrap_or_default();
            names
                .iter()
                .any(|name| CONTROL_PLANE.contains(&stem_of(name)))
        };
        let Some(folder) = folders.iter().find(holds_control_plane).or(folders.first()) else {
            return false;
        };
        let folder = folder.trim_end_matches('/');
        let pods = StaticPods::read(files, folder, layout.distribution, &mut self.inspection);

        let before = self.services.len();
        let unread = pods.invalid.iter().chain(&pods.unread);
        let unread = unread.map(|file| bare_program(stem_of(file), file, layout.distribution));
        for program in pods.programs.iter().cloned().chain(unread) {
            let component = &*program.component;
            if CONTROL_PLANE.contains(&component) && self.service(component).is_none() {
                self.services
                    .push(Service::of_manifest(program, Starter::Manifest));
            }
        }
        // A certificate that several use is put down to the first.
        self.programs.splice(first..first, pods.programs);
        self.copies.extend(pods.copies);
        let invalid = pods.invalid.into_iter();
        self.invalid
            .extend(invalid.map(|file| (stem_of(&file).to_owned(), file)));
        self.services.len() > before
    }

    fn add_units(&mut self, files: &dyn Files, candidates: Vec<Service>, has_pods: bool) {
        let mut endpoint = None;
        // The kubelet is listed before the runtimes.
        for service in candidates {
            let Starter::Unit(_, usual) = &service.starter else {
                continue;
            };
            let is_enabled = service.is_enabled();
            let should_run = if usual.socket.is_some() {
                self.runtimes.extend(is_enabled.then(|| service.clone()));
                match &endpoint {
                    Some(endpoint) => service.is_runtime_of(endpoint),
                    None => is_enabled && self.service(KUBELET).is_some(),
                }
            } else {
                let has_sign = usual.sign.as_ref().is_some_and(|sign| files.has(sign));
                (usual.runs_pods && has_pods)
                    || (is_enabled && service.is_set_up(files))
                    || (has_sign && self.layouts.len() == 1)
            };
            // A package's etcd is often installed beside the static pod, for its etcdctl.
            if should_run && self.service(service.component()).is_none() {
                endpoint = endpoint.or(service.runtime_endpoint());
                self.services.push(service);
            }
        }
    }

    fn add_lost_pods(&mut self, files: &dyn Files, layout: &Layout) {
        // A bundle may hold only some of the manifests, and then only /proc can bear a loss out.
        if files.extent() == Extent::Selection && !files.has("/proc") {
            return;
        }
        let chosen = self
            .service(KUBELET)
            .and_then(|it| it.setting(&facts::kubelet::STATIC_POD_PATH));
        let folder = chosen.map(|it| it.value).or(layout.manifests.clone());
        let Some(folder) = folder.filter(|folder| files.list(folder).is_ok()) else {
            return;
        };
        let etcd_servers = self
            .known(API_SERVER)
            .and_then(|it| it.value("--etcd-servers"));
        let is_local =
            |servers: &str| servers.contains("//127.0.0.1:") || servers.contains("//[::1]:");
        let has_external_etcd = !etcd_servers.is_none_or(is_local);
        for pod in &layout.pods {
            let is_elsewhere = pod.component == ETCD && has_external_etcd;
            if self.service(&pod.component).is_none() && !is_elsewhere && files.has(&pod.sign) {
                let file = format!("{}/{}", folder.trim_end_matches('/'), pod.manifest);
                let program = bare_program(&pod.component, &file, layout.distribution);
                let starter = Starter::LostManifest {
                    sign: pod.sign.clone(),
                };
                self.services.push(Service::of_manifest(program, starter));
            }
        }
    }

    fn read_certificates(&mut self, files: &dyn Files) {
        let mut certificates = Certificates::new(files);
        for program in &self.programs {
            certificates.add_named(program, &mut self.inspection);
        }
        // Where a component's flags say which it uses, others in the usual places are left over.
        let kubelet = self.service(KUBELET);
        let own_kubeconfig = kubelet.and_then(|it| it.path("--kubeconfig"));
        let is_left_over = |component: &str, path: &str| {
            if component == KUBELET {
                return !path.ends_with(".crt")
                    && own_kubeconfig.as_ref().is_some_and(|own| own != path);
            }
            let mut programs = self.programs.iter().filter(|it| it.component == component);
            programs.any(|program| program.inputs().next().is_some())
        };
        for layout in &self.layouts {
            for (component, path) in layout.certificates(files) {
                if !is_left_over(component, &path) {
                    certificates.add_usual(
                        &path,
                        component,
                        layout.distribution,
                        &mut self.inspection,
                    );
                }
            }
        }
        self.certificates = certificates.found;
        self.kubeconfigs = certificates.kubeconfigs;
        self.refused.extend(certificates.refused);
        if let Some(first) = self.certificates.iter().map(|it| it.expires).min() {
            let date = first.timestamp().strftime("%Y-%m-%d");
            let what = format!("certificate{{s}} (earliest expiry {date})");
            self.inspection.count(self.certificates.len(), &what);
        }
        let chains = facts::chains::check(self, &certificates.pem_files);
        self.inspection.extend(chains);
    }

    /// Without an earlier reading, this is all that can be said of what changed.
    fn note_last_edit(&mut self, files: &dyn Files) {
        let parsed = self
            .programs
            .iter()
            .chain(&self.copies)
            .map(|program| &program.file);
        let all = parsed.chain(self.invalid.iter().map(|(_, file)| file));
        if let Some((time, file)) = all
            .filter_map(|file| Some((files.modified(file)?, file)))
            .max()
        {
            let date = time.timestamp().strftime("%Y-%m-%d %H:%M:%S UTC");
            self.inspection
                .checked
                .push(format!("the last edit ({file} on {date})"));
        }
    }
}

/// A static pod whose manifest could not be read.
fn bare_program(component: &str, file: &str, distribution: Distribution) -> Program {
    Program {
        component: component.to_owned(),
        file: file.to_owned(),
        distribution,
        settings: Vec::new(),
        container: None,
    }
}

fn settings(file: &str, text: &str) -> Result<Vec<(String, String)>, yaml::Refusal> {
    let is_toml = file.ends_with(".toml") || file.starts_with("/etc/crio/");
    let tree: Value = if name_of(file).ends_with(".yaml") {
        yaml::parse(text)?
    } else if is_toml {
        toml::from_str(text).map_err(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start));
            let line = before.unwrap_or_default().matches('\n').count() + 1;
            yaml::Refusal::Invalid(format!("line {line}: {}", error.message()))
        })?
    } else {
        return Ok(flags::of_lines(text));
    };
    let mut settings = Vec::new();
    yaml::flatten("", &tree, &mut settings);
    Ok(settings)
}

fn hosts(text: &str) -> Vec<(String, IpAddr)> {
    let mut hosts = Vec::new();
    for line in text.lines() {
        let mut words = line
            .split('#')
            .next()
            .unwrap_or_default()
            .split_whitespace();
        // Lists that block thousands of names send them to this address.
        let is_real = |address: &IpAddr| !address.is_unspecified();
        if let Some(address) = words
            .next()
            .and_then(|word| word.parse().ok())
            .filter(is_real)
        {
            hosts.extend(words.map(|name| (name.to_lowercase(), address)));
        }
    }
    hosts
}

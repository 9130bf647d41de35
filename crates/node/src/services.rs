//! The processes that should run on a node, each with all of its settings from all of its files.

use reqwest::Url;

use super::files::{Files, is_absent, name_of};
use super::inspection::{Inspection, quoted};
use super::layout::{Layout, UsualUnit};
use super::network::bindings;
use super::program::{KUBELET, Program, ResolvedPath};
use super::units::{Enablement, Setting, Unit};
use super::yaml;

#[derive(Clone, Debug)]
pub enum Starter {
    /// The kubelet, from the manifest that is the program's file.
    Manifest,
    /// Nothing: its manifest should be the program's file, and is gone. It was made at the same time as `sign`.
    LostManifest {
        sign: String,
    },
    Unit(Unit, &'static UsualUnit),
}

#[derive(Clone, Debug)]
pub struct Service {
    pub program: Program,
    pub starter: Starter,
    /// The file that each of the program's settings is from.
    origins: Vec<String>,
    /// A setting that is not listed is known to be unset.
    pub is_known: bool,
}

impl Service {
    pub fn of_manifest(program: Program, starter: Starter) -> Self {
        Self {
            origins: Vec::new(),
            is_known: program.container.is_some() && program.is_understood(),
            program,
            starter,
        }
    }

    /// `programs` are the node's files of settings.
    pub fn of_unit(
        unit: Unit,
        usual: &'static UsualUnit,
        layout: &Layout,
        programs: &[Program],
    ) -> Self {
        let own = programs
            .iter()
            .filter(|it| it.component == usual.component && it.container.is_none());
        let own = Vec::from_iter(own);
        let first_file = own.first().map(|program| program.file.clone());
        let program = Program {
            component: usual.component.clone(),
            file: unit
                .file
                .clone()
                .or(first_file)
                .unwrap_or_else(|| format!("{}.service", usual.name)),
            distribution: layout.distribution,
            settings: Vec::new(),
            container: None,
        };
        let mut service = Self {
            program,
            starter: Starter::Unit(unit.clone(), usual),
            origins: Vec::new(),
            is_known: !unit.is_partial && !own.is_empty(),
        };
        let config = unit.flags.iter().rfind(|flag| flag.name == "--config");
        // A runtime that is sent to another file ignores the usual one, which its package has left there.
        let mut words = unit.flags.iter().map(|flag| flag.value.as_str());
        let is_unread =
            |word: &str| word.ends_with(".toml") && !own.iter().any(|it| it.file == word);
        service.is_known &= !words.any(is_unread);
        for program in own {
            let is_left_over = program.file.ends_with(".yaml")
                && usual.component == KUBELET
                && config.is_some_and(|config| config.value != program.file);
            if !is_left_over {
                service.add_all(&program.settings, &program.file);
            }
        }
        for Setting { name, value, file } in unit.environment {
            service.add_all(&[(format!("env.{name}"), value)], &file);
        }
        for Setting { name, value, file } in unit.flags {
            service.add_all(&[(name, value)], &file);
        }
        service
    }

    /// Adds the files that the kubelet's flags name, wherever they are.
    pub fn read_kubelet_settings(&mut self, files: &dyn Files, inspection: &mut Inspection) {
        let mut paths = Vec::from_iter(self.value("--config").map(String::from));
        if let Some(folder) = self.value("--config-dir") {
            paths.extend(files.paths_ending(folder, ".conf"));
        }
        let is_found = |name| self.value(name).is_some();
        self.is_known &= is_found("kind") || is_found("--config") || is_found("--kubeconfig");
        for path in paths {
            let text = inspection.read(&path, files.text(&path));
            match text.and_then(|text| yaml::parse(&text).ok()) {
                Some(tree) => {
                    let mut settings = Vec::new();
                    yaml::flatten("", &tree, &mut settings);
                    self.add_all(&settings, &path);
                }
                None => self.is_known = false,
            }
        }
    }

    fn add_all(&mut self, settings: &[(String, String)], file: &str) {
        self.program.settings.extend_from_slice(settings);
        self.origins
            .resize(self.program.settings.len(), file.to_owned());
    }

    pub fn component(&self) -> &str {
        &self.program.component
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.program.setting(name)
    }

    /// The first of these names that is set. A flag beats its twin in a file, so name it first.
    pub fn setting(&self, names: &[&str]) -> Option<Setting> {
        names
            .iter()
            .find_map(|name| self.last(|known, _| known == *name))
    }

    /// The last setting whose name and value pass the test.
    pub fn last(&self, is_wanted: impl Fn(&str, &str) -> bool) -> Option<Setting> {
        let settings = &self.program.settings;
        let at = settings
            .iter()
            .rposition(|(name, value)| is_wanted(name, value))?;
        let (name, value) = settings[at].clone();
        let file = self.origins.get(at).unwrap_or(&self.program.file).clone();
        Some(Setting { name, value, file })
    }

    /// The path on the node that a setting names.
    pub fn path(&self, name: &str) -> Option<String> {
        match self.program.place(self.value(name)?) {
            ResolvedPath::Node(path) => Some(path),
            ResolvedPath::Volume | ResolvedPath::Image => None,
        }
    }

    pub fn unit(&self) -> Option<&Unit> {
        match &self.starter {
            Starter::Unit(unit, _) => Some(unit),
            Starter::Manifest | Starter::LostManifest { .. } => None,
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.unit()
            .is_some_and(|unit| unit.enablement == Enablement::Enabled)
    }

    /// Its names in /proc.
    pub fn process_names(&self) -> &[String] {
        match &self.starter {
            Starter::Unit(_, usual) if !usual.processes.is_empty() => &usual.processes,
            _ => std::slice::from_ref(&self.program.component),
        }
    }

    /// The socket on which it serves the kubelet, if it is a runtime.
    pub fn socket(&self) -> Option<&str> {
        let Starter::Unit(_, usual) = &self.starter else {
            return None;
        };
        let names = ["--address", "grpc.address", "--listen", "crio.api.listen"];
        let chosen = names.iter().find_map(|name| self.value(name));
        let usual = usual.socket.as_deref()?;
        Some(socket_path(
            chosen.filter(|it| !it.is_empty()).unwrap_or(usual),
        ))
    }

    /// The socket of the runtime that the kubelet is told to use.
    pub fn runtime_endpoint(&self) -> Option<Setting> {
        let endpoint = self.setting(&["--container-runtime-endpoint", "containerRuntimeEndpoint"]);
        endpoint.filter(|endpoint| !endpoint.value.is_empty())
    }

    /// Whether this is the runtime that an endpoint means, even if its folder is wrong.
    pub fn is_runtime_of(&self, endpoint: &Setting) -> bool {
        let is_installed = self.unit().is_some_and(|unit| unit.file.is_some());
        let wanted = socket_path(&endpoint.value);
        self.socket().is_some_and(|socket| {
            socket == wanted || (is_installed && name_of(socket) == name_of(wanted))
        })
    }

    /// Whether it has been set up. Between the package's install and `kubeadm init`, a kubelet has not.
    pub fn is_set_up(&self, files: &dyn Files) -> bool {
        let config = self.value("--config").filter(|path| path.starts_with('/'));
        config.is_none_or(|path| !files.entry(path).is_err_and(|error| is_absent(&error)))
    }

    /// The address that tells whether it is well.
    pub fn health_url(&self) -> Option<Url> {
        if let Starter::Unit(_, usual) = &self.starter {
            let mut url = Url::parse(usual.health.as_deref()?).ok()?;
            if let Some(port) = usual.port_settings.iter().find_map(|name| self.value(name)) {
                url.set_port(Some(port.parse().ok()?)).ok()?;
            }
            return Some(url);
        }
        let checks = &self.program.container.as_ref()?.health_checks;
        let ports = Vec::from_iter(bindings(&self.program).iter().map(|(_, at)| at.port()));
        // The first is the strictest. One with a wrong port would say nothing of the process.
        let is_served = |port| ports.contains(&port);
        let served = checks
            .iter()
            .find(|check| check.port.is_some_and(is_served));
        served.or(checks.first())?.url()
    }

    /// The command that makes it read its files again.
    pub fn restart(&self) -> String {
        match self.unit() {
            Some(unit) => format!("systemctl restart {}", quoted(&unit.name)),
            None => format!(
                "crictl stop $(crictl ps -q --name '^{}$')",
                self.component()
            ),
        }
    }
}

/// One spelling for each socket.
pub fn socket_path(endpoint: &str) -> &str {
    let path = endpoint.trim_start_matches("unix://");
    path.strip_prefix("/var")
        .filter(|rest| rest.starts_with("/run/"))
        .unwrap_or(path)
}

//! Finds the certificates that are in use, in PEM files and in kubeconfigs, and when each is valid.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use reqwest::Url;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;
use x509_cert::certificate::{CertificateInner, Rfc5280};
use x509_cert::der::Decode;

use super::files::{Files, folder_of, name_of};
use super::inspection::{Inspection, RefusedFile};
use super::program::{Program, ResolvedPath};
use super::yaml::{self, Refusal, items};
use klogwatch_model::{Distribution, Time};

#[derive(Clone, Debug)]
pub struct Certificate {
    /// Of the file that holds it, which may be a kubeconfig.
    pub path: String,
    /// None where only people use it.
    pub component: Option<String>,
    pub distribution: Distribution,
    pub subject: String,
    pub is_authority: bool,
    pub starts: Time,
    pub expires: Time,
}

/// The certificates of a file, or of one entry of a kubeconfig. Never a key.
#[derive(Clone, Debug)]
pub struct Pem {
    pub path: String,
    pub certificates: Vec<CertificateDer<'static>>,
}

/// How a client reaches the API server.
#[derive(Clone, Debug)]
pub struct Kubeconfig {
    pub path: String,
    /// None where only people use it.
    pub component: Option<String>,
    pub server: Option<Url>,
    /// The name that the server's certificate must have, if not the server's host.
    pub server_name: Option<String>,
    /// It names a proxy of its own.
    pub has_proxy: bool,
    pub authority: Option<Pem>,
    pub client: Option<Pem>,
}

/// What a certificate says of itself.
pub struct Summary {
    pub subject: String,
    pub starts: Time,
    pub expires: Time,
}

/// Collects each file's certificate once.
pub struct Certificates<'a> {
    files: &'a dyn Files,
    tried: BTreeSet<String>,
    pub found: Vec<Certificate>,
    /// By path.
    pub pem_files: BTreeMap<String, Pem>,
    pub kubeconfigs: Vec<Kubeconfig>,
    pub refused: Vec<RefusedFile>,
}

/// Who uses a file.
#[derive(Clone, Copy)]
struct User<'a> {
    component: &'a str,
    distribution: Distribution,
    program: Option<&'a Program>,
}

impl User<'_> {
    fn component(self) -> Option<String> {
        Some(self.component.to_owned()).filter(|name| !name.is_empty())
    }

    fn on_node(self, path: &str) -> Option<String> {
        match self.program.map(|program| program.place(path)) {
            Some(ResolvedPath::Node(path)) => Some(path),
            Some(ResolvedPath::Volume | ResolvedPath::Image) => None,
            None => Some(path.to_owned()),
        }
    }
}

impl<'a> Certificates<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self {
            files,
            tried: BTreeSet::new(),
            found: Vec::new(),
            pem_files: BTreeMap::new(),
            kubeconfigs: Vec::new(),
            refused: Vec::new(),
        }
    }

    /// Adds those that a program's flags name.
    pub fn add_named(&mut self, program: &Program, inspection: &mut Inspection) {
        let user = User {
            component: &program.component,
            distribution: program.distribution,
            program: Some(program),
        };
        let inputs = || {
            program
                .inputs()
                .filter_map(|(flag, path)| Some((flag.to_lowercase(), user.on_node(path)?)))
        };
        // A bootstrap kubeconfig is used once, and then left to expire.
        for (flag, path) in
            inputs().filter(|(flag, _)| !flag.contains("key") && !flag.contains("bootstrap"))
        {
            let is_authority = ["ca-file", "cafile", "authority"]
                .iter()
                .any(|end| flag.ends_with(end));
            if flag.ends_with("kubeconfig") {
                self.add_kubeconfig(&path, user, inspection);
            } else if is_authority || flag.contains("cert") {
                self.add_pem(
                    &path,
                    is_authority || flag.contains("signing"),
                    user,
                    inspection,
                );
            }
        }
    }

    /// Adds one from a distribution's usual place.
    pub fn add_usual(
        &mut self,
        path: &str,
        component: &str,
        distribution: Distribution,
        inspection: &mut Inspection,
    ) {
        let user = User {
            component,
            distribution,
            program: None,
        };
        if path.ends_with(".crt") {
            self.add_pem(path, path.ends_with("ca.crt"), user, inspection);
        } else {
            self.add_kubeconfig(path, user, inspection);
        }
    }

    fn text(&mut self, path: &str, inspection: &mut Inspection) -> Option<String> {
        if !self.tried.insert(path.to_owned()) {
            return None;
        }
        let is_named_as_key = name_of(path)
            .split(['.', '-', '_'])
            .any(|word| word.ends_with("key"));
        if is_named_as_key {
            if self.files.has(path) {
                inspection.skip(path, "it is named as a private key, so it is never opened");
            }
            return None;
        }
        inspection.read(path, self.files.text(path))
    }

    fn add_pem(
        &mut self,
        path: &str,
        is_authority: bool,
        user: User<'_>,
        inspection: &mut Inspection,
    ) {
        if let Some(text) = self.text(path, inspection) {
            let pem = Pem::parse(path, text.as_bytes());
            self.add(&pem, is_authority, user, inspection);
            self.pem_files.insert(path.to_owned(), pem);
        }
    }

    fn add_kubeconfig(&mut self, path: &str, user: User<'_>, inspection: &mut Inspection) {
        let Some(text) = self.text(path, inspection) else {
            return;
        };
        let config = match yaml::parse(&text) {
            Ok(config) => config,
            Err(refusal) => {
                inspection.skip(path, refusal.reason());
                if let (Refusal::Invalid(reason), Some(component)) = (refusal, user.component()) {
                    let file = path.to_owned();
                    self.refused.push(RefusedFile {
                        component,
                        file,
                        reason,
                    });
                }
                return;
            }
        };
        let context = chosen(&config, "context", &config["current-context"]);
        let client = chosen(&config, "user", &context["user"]);
        let cluster = chosen(&config, "cluster", &context["cluster"]);
        let mut add = |entry: &Value, key: &str, is_authority| {
            if let Some(data) = entry[format!("{key}-data")].as_str() {
                let text = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>());
                let pem = Pem::parse(path, &text.unwrap_or_default());
                self.add(&pem, is_authority, user, inspection);
                return Some(pem);
            }
            let file = match entry[key].as_str()? {
                file if file.starts_with('/') => user.on_node(file)?,
                file => format!("{}/{file}", folder_of(path)),
            };
            self.add_pem(&file, is_authority, user, inspection);
            self.pem_files.get(&file).cloned()
        };
        let kubeconfig = Kubeconfig {
            path: path.to_owned(),
            component: user.component(),
            server: cluster["server"]
                .as_str()
                .and_then(|it| Url::parse(it).ok()),
            server_name: cluster["tls-server-name"].as_str().map(String::from),
            has_proxy: cluster["proxy-url"].is_string(),
            client: add(client, "client-certificate", false),
            authority: add(cluster, "certificate-authority", true),
        };
        self.kubeconfigs.push(kubeconfig);
    }

    fn add(&mut self, pem: &Pem, is_authority: bool, user: User<'_>, inspection: &mut Inspection) {
        let path = &*pem.path;
        // While an authority is replaced, its file holds the old one too. A chain begins with its leaf.
        let decisive = if is_authority {
            let all = pem.certificates.iter().filter_map(|der| Summary::of(der));
            all.max_by_key(|summary| summary.expires)
        } else {
            pem.leaf()
        };
        let Some(Summary {
            subject,
            starts,
            expires,
        }) = decisive
        else {
            return inspection.skip(path, "it holds no certificate that can be read");
        };
        // Every kubeconfig repeats the cluster's authority.
        let is_known = |known: &Certificate| {
            (known.path == path && known.expires <= expires)
                || (is_authority && known.subject == subject && known.expires == expires)
        };
        if !self.found.iter().any(is_known) {
            self.found.retain(|known| known.path != path);
            self.found.push(Certificate {
                path: path.to_owned(),
                component: user.component(),
                distribution: user.distribution,
                subject,
                is_authority,
                starts,
                expires,
            });
        }
    }
}

impl Pem {
    /// A key in the same text, as the kubelet keeps its own, is passed over.
    fn parse(path: &str, text: &[u8]) -> Self {
        Self {
            path: path.to_owned(),
            certificates: CertificateDer::pem_slice_iter(text)
                .map_while(Result::ok)
                .collect(),
        }
    }

    pub fn leaf(&self) -> Option<Summary> {
        Summary::of(self.certificates.first()?)
    }
}

impl Summary {
    fn of(der: &[u8]) -> Option<Self> {
        let certificate = decode(der)?;
        let signed = certificate.tbs_certificate();
        let (subject, validity) = (signed.subject(), signed.validity());
        let common_name = subject.common_name().ok().flatten();
        Some(Self {
            subject: common_name.map_or_else(|| subject.to_string(), String::from),
            starts: Time::MIN + validity.not_before.to_unix_duration().into(),
            expires: Time::MIN + validity.not_after.to_unix_duration().into(),
        })
    }
}

pub fn decode(der: &[u8]) -> Option<CertificateInner<Rfc5280>> {
    CertificateInner::from_der(der).ok()
}

/// The context, user or cluster of this name in a kubeconfig, or its only one.
fn chosen<'a>(config: &'a Value, kind: &str, name: &Value) -> &'a Value {
    let all = items(&config[format!("{kind}s")]);
    all.iter()
        .find(|entry| entry["name"] == *name || all.len() == 1)
        .map_or(&Value::Null, |entry| &entry[kind])
}

//! Reads users' files into the [`Change`] that they make to a cluster.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use serde_json::Value;

use crate::collect::kubernetes::kinds::manifest;
use crate::collect::plans::helm::{self, Release};
use crate::collect::plans::kinds::{self, Kind};
use crate::collect::plans::tally::{Limit, Tally};
use crate::collect::plans::{schemas, templates, workloads};
use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::clean;
use crate::domain::kubernetes::constraints::Constraints;
use crate::domain::kubernetes::names;
use crate::domain::kubernetes::pod_spec::ContainerSize;
use crate::domain::kubernetes::selector::Labels;
use crate::domain::manifests::manifest::drop_nulls;
use crate::domain::manifests::objects::{self, Object};
use crate::domain::plans::change::Change;
use crate::domain::plans::scenario::PodGroup;

const LONGEST_MESSAGE: usize = 1_000;

/// What is wrong with a file.
#[derive(Debug)]
pub struct Fault {
    pub file: String,
    pub invalid: Invalid,
}

/// It reads `FILE:LINE: FIELD: MESSAGE`, which editors and CI systems turn into a link.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.file.clone();
        if let Some(line) = self.invalid.line {
            text += &format!(":{line}");
        }
        if let Some(field) = &self.invalid.field {
            text += &format!(": {field}");
        }
        text += &format!(": {}", self.invalid.message);
        f.write_str(&clean(&text, LONGEST_MESSAGE))
    }
}

impl std::error::Error for Fault {}

/// Where an object begins.
#[derive(Clone)]
pub struct Origin {
    pub file: Arc<str>,
    pub line: u64,
}

/// The objects that were read, as one text that a server can read again. Other kinds, such as
/// Secrets, are not in it.
#[derive(Default)]
pub struct Transcript {
    /// It has one line of JSON for each object.
    pub text: String,
    /// Where each of its lines came from.
    pub origins: Vec<Origin>,
}

/// Reads any number of texts into one change.
#[derive(Default)]
pub struct Files {
    transcript: Option<Transcript>,
    change: Change,
    tally: Tally,
    /// Where each object is, by its kind and name.
    seen: HashMap<String, Origin>,
    labels: HashSet<Arc<Labels>>,
    constraints: HashSet<Arc<Constraints>>,
    containers: HashSet<Arc<Vec<ContainerSize>>>,
}

impl Files {
    /// The size of all files together, in bytes.
    pub const MAX_BYTES: u64 = Limit::Bytes.most();

    pub fn too_large() -> Invalid {
        Limit::Bytes.refusal()
    }

    /// Reads as usual, and also writes a transcript.
    pub fn with_transcript() -> Self {
        Self {
            transcript: Some(Transcript::default()),
            ..Self::default()
        }
    }

    pub fn take_transcript(&mut self) -> Transcript {
        self.transcript.take().unwrap_or_default()
    }

    /// Adds a sentence to the notes of the change.
    pub fn note(&mut self, sentence: String) {
        self.change.notes.push(sentence);
    }

    pub fn add(&mut self, name: &str, text: &str) -> Result<(), Fault> {
        self.add_text(name.into(), text).map_err(|invalid| Fault {
            file: name.to_owned(),
            invalid: helm::unrendered(text, &invalid).unwrap_or(invalid),
        })
    }

    /// Whether no object has been read that a plan can use.
    pub fn is_empty(&self) -> bool {
        self.seen.is_empty()
    }

    pub fn into_change(mut self) -> Change {
        self.change.notes.extend(self.tally.notes());
        self.change
    }

    fn add_text(&mut self, file: Arc<str>, text: &str) -> Result<(), Invalid> {
        self.tally.take(Limit::Bytes, text.len() as u64)?;
        let text = text.trim_start_matches('\u{feff}');
        let release = Release::of(text);
        let (text, namespace) = match &release {
            Some(release) => (release.manifests.as_str(), release.namespace.as_str()),
            None => (text, "default"),
        };

        objects::for_each(text, &mut |mut object| {
            self.add_object(&file, &mut object, namespace)
                .map_err(|fault| object.locate(fault))
        })
    }

    fn add_object(
        &mut self,
        file: &Arc<str>,
        object: &mut Object,
        default_namespace: &str,
    ) -> Result<(), Invalid> {
        self.tally.take(Limit::Objects, 1)?;
        let Some(kind) = kinds::of(&object.value)? else {
            self.tally.skip(object.value["kind"].as_str());
            return Ok(());
        };
        if helm::is_idle_hook(&object.value) {
            self.tally.idle_hooks += 1;
            return Ok(());
        }

        drop_nulls(&mut object.value);
        for field in schemas::check(kind, &object.value)? {
            self.tally.unknown_fields.add(|| {
                let located = object.locate(Invalid::field(&field, ""));
                let line = located.line.unwrap_or(object.line);
                format!("`{field}` ({file}:{line})")
            });
        }

        let origin = Origin {
            file: file.clone(),
            line: object.line,
        };
        let title = self.identify(kind, &mut object.value, default_namespace)?;
        if let Some(first) = self.seen.insert(title.clone(), origin.clone()) {
            let Origin { file, line } = first;
            let message = format!("{title} is given twice; it is also at {file}:{line}.");
            return Err(Invalid::new(message));
        }
        self.keep(kind, &object.value, title)?;

        if let Some(transcript) = &mut self.transcript {
            transcript.text += &format!("{}\n", object.value);
            transcript.origins.push(origin);
        }
        Ok(())
    }

    /// Gives an object the name and the namespace that it would get in a cluster, and returns a
    /// title such as `Deployment shop/web`.
    fn identify(
        &self,
        kind: Kind,
        object: &mut Value,
        default_namespace: &str,
    ) -> Result<String, Invalid> {
        let metadata = &mut object["metadata"];
        if metadata["name"].is_null()
            && let Some(start) = metadata["generateName"].as_str()
        {
            metadata["name"] = format!("{start}{}", self.seen.len() + 1).into();
        }
        let Some(mut name) = metadata["name"].as_str().map(str::to_owned) else {
            return Err(Invalid::field("metadata.name", "is required"));
        };
        // A template's name has been given rules of its own, which allow a placeholder.
        if !matches!(kind, Kind::Template(_)) && !names::is_subdomain(&name) {
            let message = "must be lower-case letters, digits, - and ., at most 253";
            return Err(Invalid::field("metadata.name", message));
        }

        if kind.has_namespace() {
            let namespace = match metadata["namespace"].as_str() {
                None | Some("") => default_namespace.to_owned(),
                Some(namespace) => namespace.to_owned(),
            };
            if namespace.len() > 63 || !names::is_dns_label(&namespace) {
                let message = "must be lower-case letters, digits and -, at most 63";
                return Err(Invalid::field("metadata.namespace", message));
            }
            name = format!("{namespace}/{name}");
            metadata["namespace"] = namespace.into();
        }
        let kind_name = object["kind"].as_str().unwrap_or_default();
        Ok(format!("{kind_name} {name}"))
    }

    fn keep(&mut self, kind: Kind, object: &Value, title: String) -> Result<(), Invalid> {
        match kind {
            Kind::Template(kind) => {
                self.tally.take(Limit::Templates, 1)?;
                let template = templates::read(kind, object)?;
                if template.is_faulty {
                    self.tally.faulty_templates.add(|| title);
                }
                self.change.templates.push(template.manifest);
            }
            Kind::Replicated | Kind::StatefulSet | Kind::Job | Kind::CronJob => {
                self.keep_workload(kind, object)?;
            }
            Kind::Autoscaler => {
                let autoscaler = workloads::autoscaler(object)?;
                self.tally
                    .take_replicas(&autoscaler.target, autoscaler.least, 0)?;
                self.change.autoscalers.push(autoscaler);
            }
            Kind::Pod => {
                self.tally.take(Limit::Pods, 1)?;
                let mut pod = manifest::pod(object)?;
                if pod.count > 0 {
                    let claims = workloads::ephemeral_claims_of(object)?;
                    self.change.ephemeral_claims.extend(claims);
                    self.share(&mut pod);
                    self.change.pods.push(pod);
                }
            }
            Kind::Node => {
                self.tally.take(Limit::Machines, 1)?;
                self.change.nodes.push(manifest::snapshot(object)?);
            }
            Kind::Claim => {
                self.tally.take(Limit::Machines, 1)?;
                self.change.node_claims.push(manifest::snapshot(object)?);
            }
            Kind::DaemonSet | Kind::Namespaced | Kind::Global => {
                manifest::add_object(&mut self.change.objects, object)?;
            }
        }
        Ok(())
    }

    fn keep_workload(&mut self, kind: Kind, object: &Value) -> Result<(), Invalid> {
        let mut workload = workloads::read(kind, object, &mut self.change.ephemeral_claims)?;
        let replicas = workload.replicas.unwrap_or(1);
        self.tally
            .take_replicas(&workload.name, replicas, workload.claims_per_pod())?;
        if matches!(kind, Kind::CronJob) && replicas > 0 {
            self.tally.cron_jobs += 1;
        }
        if let Some(template) = &mut workload.template {
            self.share(template);
        }
        self.change.workloads.push(workload);
        Ok(())
    }

    /// Makes a pod share its labels and constraints with the earlier pods that have equal ones.
    fn share(&mut self, pod: &mut PodGroup) {
        share(&mut self.labels, &mut pod.labels);
        share(&mut self.constraints, &mut pod.constraints);
        share(&mut self.containers, &mut pod.containers);
    }
}

fn share<T: Eq + Hash>(known: &mut HashSet<Arc<T>>, value: &mut Arc<T>) {
    match known.get(value) {
        Some(equal) => *value = equal.clone(),
        None => {
            known.insert(value.clone());
        }
    }
}

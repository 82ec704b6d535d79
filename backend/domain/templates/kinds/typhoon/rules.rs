//! Checks each of Typhoon's modules: its source, and its arguments against its release's variables.

use crate::domain::base::version::Version;
use crate::domain::manifests::field::Field;
use crate::domain::templates::findings::{Findings, Subject};
use crate::domain::templates::kinds::typhoon::module::Module;
use crate::domain::templates::kinds::typhoon::values::is_expression;
use crate::domain::templates::kinds::typhoon::variables::{KNOWN_RELEASES, successor};

const NOT_IN_REGISTRY_SINCE: Version = Version(1, 26, 0);
const BARE_METAL_POOLS_SINCE: Version = Version(1, 26, 2);
const TAINT_ENDINGS: [&str; 3] = [":NoSchedule", ":PreferNoSchedule", ":NoExecute"];

pub fn check(subject: &Subject, findings: &mut Findings) {
    let file = subject.root.get("spec");
    for module in Module::all(file.value) {
        let block = file.name(module.label);
        check_source(&module, &block.name("source"), findings);
        check_arguments(&module, &block, findings);
        check_taints(&block.name("node_taints"), findings);
    }
}

fn check_source(module: &Module, source: &Field, findings: &mut Findings) {
    if module.is_pool && module.is_upstream && !platform_has_pools(module) {
        let message = "names a module for workers, which this platform and release do not have";
        findings.error(source, message);
    }

    let newest = *KNOWN_RELEASES.end();
    match module.version {
        Some(version) if module.is_from_registry && version >= NOT_IN_REGISTRY_SINCE => {
            findings.error(
                source,
                "is in the registry only before v1.26.0. Use the Git source",
            );
        }
        _ if module.is_from_registry => {
            let message = "is the registry's, which gets no new releases. Use the Git source";
            findings.warn(source, message);
        }
        None => {
            let message =
                "names no release, so its variables and defaults are a guess. Pin ref to a tag";
            findings.warn(source, message);
        }
        Some(version) if version > newest => {
            let message =
                format!("is newer than v{newest}, the last release that nodeledger knows");
            findings.warn(source, message);
        }
        Some(_) => {}
    }
}

fn platform_has_pools(module: &Module) -> bool {
    match module.platform {
        "digital-ocean" => false,
        "bare-metal" => module
            .version
            .is_none_or(|version| version >= BARE_METAL_POOLS_SINCE),
        _ => true,
    }
}

fn check_arguments(module: &Module, block: &Field, findings: &mut Findings) {
    let variables = module.current_variables();

    for (name, value) in module.arguments() {
        let message = match variables.iter().find(|variable| variable.name == name) {
            Some(variable) if variable.accepts(value) => continue,
            Some(variable) => format!("must be {}", variable.type_in_words()),
            None => why_not_a_variable(module, name),
        };
        report(module, &block.name(name), &message, findings);
    }

    for variable in variables {
        let argument = block.name(variable.name);
        if variable.is_required() && !argument.exists() {
            report(module, &argument, "is required", findings);
        }
    }
}

/// Explains why the module's release has no variable of this name.
fn why_not_a_variable(module: &Module, name: &str) -> String {
    let in_other_releases = module.variables().filter(|variable| variable.name == name);
    let Some(variable) = in_other_releases.last() else {
        return format!("is not a variable of this module on {}", module.platform);
    };

    if let Some(until) = variable.until
        && module.version.is_none_or(|version| until <= version)
    {
        return match successor(name) {
            Some(successor) => format!("became {successor} in v{until}"),
            None => format!("was removed by v{until}"),
        };
    }

    let from = variable.from.unwrap_or(*KNOWN_RELEASES.end());
    format!("came only with v{from}")
}

/// For a fork, or outside the known releases, the table may be wrong, and so must refuse nothing.
fn report(module: &Module, argument: &Field, message: &str, findings: &mut Findings) {
    match module.version {
        Some(_) if !module.is_upstream => {
            findings.warn(
                argument,
                format!("{message}, unless this fork differs from Typhoon"),
            );
        }
        Some(version) if KNOWN_RELEASES.contains(&version) => findings.error(argument, message),
        _ => findings.warn(argument, message),
    }
}

fn check_taints(taints: &Field, findings: &mut Findings) {
    for taint in taints.items() {
        let written = taint.shown();
        let has_effect = TAINT_ENDINGS.iter().any(|ending| written.ends_with(ending));
        if !has_effect && !is_expression(taint.value) {
            findings.warn(&taint, "should be written key=value:Effect");
        }
    }
}

//! What Helm prints around its manifests, and the manifests that it does not install.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::base::invalid::Invalid;
use crate::domain::base::text::line_at;
use crate::domain::templates::pattern::pattern;

/// Matches the status with which `helm install --dry-run` begins.
static RELEASE_STATUS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?mR)^NAME: .*\r?\n(?:LAST DEPLOYED: .*\r?\n)?NAMESPACE: (\S+)"));
static TEMPLATE_ACTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\{\{-?\s*(\$?\.[A-Z]|(include|template|tpl|toYaml|if|range|with|define)\s)")
});

/// The output of `helm install --dry-run` or `helm upgrade --dry-run`.
pub struct Release {
    pub namespace: String,
    /// The text with all other lines emptied, so that the manifests keep their line numbers.
    pub manifests: String,
}

impl Release {
    pub fn of(text: &str) -> Option<Self> {
        let (before_manifests, _) = text.split_once("\nMANIFEST:")?;
        let status = RELEASE_STATUS.captures(before_manifests)?;

        let mut manifests = String::with_capacity(text.len());
        let mut is_manifest = false;
        let mut lines = text.lines();
        for line in lines.by_ref() {
            match line {
                "HOOKS:" | "MANIFEST:" => is_manifest = true,
                "NOTES:" if is_manifest => break,
                _ if is_manifest => manifests.push_str(line),
                _ => {}
            }
            manifests.push('\n');
        }
        Some(Self {
            namespace: status[1].to_owned(),
            manifests,
        })
    }
}

/// Whether an object is a hook that neither an install nor an upgrade runs, such as a test.
pub fn is_idle_hook(object: &Value) -> bool {
    let hooks = object["metadata"]["annotations"]["helm.sh/hook"].as_str();
    hooks.is_some_and(|hooks| !hooks.contains("install") && !hooks.contains("upgrade"))
}

/// The true cause of a fault, if it lies in a chart's template that was never rendered.
///
/// Rendered ConfigMaps hold such templates too, so the fault must be at one, or right after it.
pub fn unrendered(text: &str, fault: &Invalid) -> Option<Invalid> {
    let faulty_line = usize::try_from(fault.line?).ok()?;
    let mut nearby = text
        .lines()
        .take(faulty_line)
        .skip(faulty_line.saturating_sub(2));
    if !nearby.any(|line| line.contains("{{")) {
        return None;
    }
    let action = TEMPLATE_ACTION.find(text)?;
    let advice = "This is a Helm template. Render the chart first: \
                  helm template CHART | nodeledger plan -";
    Some(Invalid::new(advice).on_line(line_at(text, action.start())))
}

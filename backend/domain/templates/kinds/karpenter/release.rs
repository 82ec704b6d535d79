//! What depends on the release of Karpenter that a template is meant for.

use crate::domain::base::version::Version;
use crate::domain::templates::findings::{Findings, Subject};

/// Refuses an API version that the chosen release does not serve.
///
/// This is not for the classes of Azure and Auto Mode, whose versions follow other releases.
pub fn check_api_version(subject: &Subject, findings: &mut Findings) {
    let Some(release) = subject.karpenter else {
        return;
    };

    let served_by = match subject.version {
        "v1" if release >= Version(1, 0, 0) => return,
        "v1" => "from 1.0 on",
        "v1beta1" if (Version(0, 32, 0)..Version(1, 1, 0)).contains(&release) => return,
        "v1beta1" => "from 0.32 to 1.0",
        _ if release < Version(0, 33, 0) => return,
        _ => "up to 0.32",
    };
    let message = format!("is served by Karpenter {served_by}, and not by {release}");
    findings.error(&subject.root.get("apiVersion"), message);
}

/// Whether the chosen release has a rule that came in `first`. Without a choice, it has.
pub fn is_at_least(subject: &Subject, first: Version) -> bool {
    subject.karpenter.is_none_or(|release| release >= first)
}

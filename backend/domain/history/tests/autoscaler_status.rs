//! Tests of reading the status ConfigMap of cluster-autoscaler.

use crate::domain::base::time::at;
use crate::domain::history::autoscaler::{Backoff, backoffs};

#[test]
fn the_text_form_of_the_status_gives_its_back_offs() {
    let status = "Cluster-autoscaler status at 2026-03-01 10:05:00.5 +0000 UTC:
Cluster-wide:
  ScaleUp:     Backoff (ready=3 registered=3)

NodeGroups:
  Name:        calm
  ScaleUp:     NoActivity (ready=3 cloudProviderTarget=3)

  Name:        web
  ScaleUp:     Backoff (ready=3 cloudProviderTarget=4)
               LastProbeTime:      2026-03-01 10:05:00.1 +0000 UTC m=+900.1
               LastTransitionTime: 2026-03-01 10:00:00.7 +0000 UTC m=+10.0
  ScaleDown:   NoCandidates (candidates=0)
               LastTransitionTime: 2026-03-01 09:00:00 +0000 UTC";

    let expected = Backoff {
        group: "web".to_owned(),
        since: Some(at("10:00")),
        reason: None,
    };
    assert_eq!(backoffs(status), [expected]);
}

#[test]
fn the_yaml_form_of_the_status_gives_their_reasons_too() {
    let status = "nodeGroups:
- {name: calm, scaleUp: {status: NoActivity}}
- name: web
  scaleUp:
    status: Backoff
    lastTransitionTime: '2026-03-01T10:00:00Z'
    backoffInfo: {errorCode: OTHER, errorMessage: none left}";

    let expected = Backoff {
        group: "web".to_owned(),
        since: Some(at("10:00")),
        reason: Some("OTHER: none left".to_owned()),
    };
    assert_eq!(backoffs(status), [expected]);
}

//! Reads what people type or paste into a search box or a filter, so that a name can be given as
//! kubectl or a cloud's console prints it.

/// How kubectl names a node's objects before a slash.
const NODE_KINDS: &[&str] = &[
    "node",
    "nodes",
    "no",
    "nodeclaim",
    "nodeclaims",
    "machine",
    "machines",
];

/// How kubectl names a pod before a slash.
const POD_KINDS: &[&str] = &["pod", "pods", "po"];

/// The schemes of the provider ids that end in an instance id.
const ENDING_IN_INSTANCE: &[&str] = &["aws", "gce"];

/// The part of a search that a node's names or instance id would contain.
pub fn node_words(search: &str) -> &str {
    let search = search.trim();
    if search.starts_with("arn:") {
        return last_segment(search);
    }
    match search.split_once("://") {
        Some((scheme, _)) if ENDING_IN_INSTANCE.contains(&scheme) => last_segment(search),
        Some((_, path)) if !path.is_empty() => path,
        _ => without_kind(search, NODE_KINDS),
    }
}

/// What follows the last slash, or the whole path if nothing does.
fn last_segment(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some((_, last)) if !last.is_empty() => last,
        _ => path,
    }
}

/// The search in lower case, if it has the form of a Node's `spec.providerID`.
pub fn provider_id(search: &str) -> Option<String> {
    if !search.contains("://") {
        return None;
    }
    Some(search.trim().to_lowercase())
}

/// The part of a search that a pod's `name` or `namespace/name` would start with.
pub fn pod_words(search: &str) -> &str {
    without_kind(search.trim(), POD_KINDS)
}

/// Takes `NAME` from `node/NAME` or `nodeclaim.karpenter.sh/NAME`.
fn without_kind<'a>(search: &'a str, kinds: &[&str]) -> &'a str {
    let Some((resource, name)) = search.split_once('/') else {
        return search;
    };
    let (kind, _api_group) = resource.split_once('.').unwrap_or((resource, ""));
    if kinds.contains(&kind.to_lowercase().as_str()) {
        name
    } else {
        search
    }
}

/// The values of a filter such as `namespace=shop,search`.
pub fn alternatives(list: &str) -> Vec<String> {
    list.split(',')
        .map(str::trim)
        .filter(|value| !value.is_empty())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_is_found_by_what_other_tools_print() {
        for (search, words) in [
            (" web-1 ", "web-1"),
            ("node/web-1", "web-1"),
            ("Node/web-1", "web-1"),
            ("nodeclaim.karpenter.sh/general-9qw9d", "general-9qw9d"),
            ("aws:///us-east-1a/i-0abc", "i-0abc"),
            (
                "arn:aws:ec2:us-east-1:123456789012:instance/i-0abc",
                "i-0abc",
            ),
            ("gce://project/europe-west1-b/web-1", "web-1"),
            ("digitalocean://4711", "4711"),
            (
                "azure:///subscriptions/s/virtualmachines/0",
                "/subscriptions/s/virtualmachines/0",
            ),
            ("pod/web-1", "pod/web-1"),
            ("aws://", "aws://"),
        ] {
            assert_eq!(node_words(search), words);
        }
    }

    #[test]
    fn a_pods_kind_is_no_namespace() {
        assert_eq!(pod_words("pod/web-1"), "web-1");
        assert_eq!(pod_words("shop/web-1"), "shop/web-1");
    }
}

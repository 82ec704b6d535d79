//! Secrets are planted all over every kind of template, and then a viewer fetches all that they can.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{SECRET, apply, id, save, storage::backup, template_of, with_role};
use crate::support::{ADMIN_TOKEN, Client, Rig, Server, objects, program, until};

/// Every kind that clusters have, with its group, plural and versions.
const CRDS: [(&str, &str, &str, &[&str]); 7] = [
    ("NodePool", "karpenter.sh", "nodepools", &["v1", "v1beta1"]),
    ("NodeClaim", "karpenter.sh", "nodeclaims", &["v1"]),
    ("Provisioner", "karpenter.sh", "provisioners", &["v1alpha5"]),
    (
        "EC2NodeClass",
        "karpenter.k8s.aws",
        "ec2nodeclasses",
        &["v1", "v1beta1"],
    ),
    (
        "AWSNodeTemplate",
        "karpenter.k8s.aws",
        "awsnodetemplates",
        &["v1alpha1"],
    ),
    (
        "AKSNodeClass",
        "karpenter.azure.com",
        "aksnodeclasses",
        &["v1beta1", "v1alpha2"],
    ),
    ("NodeClass", "eks.amazonaws.com", "nodeclasses", &["v1"]),
];

const IN_METADATA: &str = "metadata:\n  annotations: {example.com/note: hush-annotation}\n";
const IN_SPEC: &str = "
spec:
  # hush-comment
  unknown: {deep: [hush-unknown]}
  endpoint: https://me:hush-url@example.com/hush-path?sig=hush-query
  args: [--join, hush-argument]
  context: https://example.com/${hush-placeholder}
  userData: echo hush-script
  tags: {team: core, api-token: hush-tag, start: agent --join hush-flag, 'https://me:hush-key@example.com': x}
";
const IN_LUNA: &str = "# hush-comment
azure: {secretKey: hush-azure}
gcp: {credentials: hush-google, serviceAccountKey: hush-account}
licenseKey: hush-license
env: [{name: AWS_SECRET_ACCESS_KEY, value: hush-env}]
proxy: http://me:hush-url@proxy:3128
extraArgs: [--join=hush-argument]
aws: {nodeInstanceProfile: 'https://example.com/hush-setting'}
tls: {key: \"-----BEGIN PRIVATE KEY-----\\nhush-pem\"}
";
const IN_TERRAFORM: &str = r#"# hush-comment
variable "do_token" {
  default = "hush-variable"
}
terraform {
  backend "pg" { conn_str = "postgres://me:hush-url@db/state" }
}
module "other" {
  source = "./other"
  name   = "hush-unknown"
}
"#;
const IN_MODULE: &str = r#"  worker_snippets = ["agent --join hush-argument"]
  controller_type = "https://example.com/hush-setting"
  worker_disk_type = coalesce(var.disk, "hush-expression")
  worker_count"#;
const IN_LAUNCHPAD: &str = "    # hush-comment
    unknown: hush-unknown
    imageRepo: https://example.com/hush-path
    installFlags: [--san=hush-argument]
    configData: \"[cluster_config]\\nunknown = 'hush-toml'\"
";
const IN_TOML: &str = "# hush-comment
unknown = 'hush-unknown'
cloud_provider = 'https://example.com/hush-setting'
custom_kubelet_flags = ['--join=hush-argument']
";

/// Each starter with secrets, and in each API version. A new kind fails here until it has its secrets.
fn planted(starter: &Value) -> Vec<String> {
    let source = starter["source"].as_str().unwrap();
    match id(starter) {
        "luna" => vec![format!("{source}{IN_LUNA}")],
        "launchpad" => vec![format!("{source}{IN_LAUNCHPAD}")],
        "mke-config" => vec![format!("{source}{IN_TOML}")],
        "typhoon" => {
            let module = source
                .replace("https://", "https://me:hush-source@")
                .replace("  worker_count", IN_MODULE);
            vec![format!("{IN_TERRAFORM}{module}")]
        }
        other => {
            let crd = CRDS
                .iter()
                .find(|(kind, ..)| source.contains(&format!("\nkind: {kind}\n")));
            let (_, group, _, versions) =
                crd.unwrap_or_else(|| panic!("{other} has no secrets to plant"));
            let body = source.split_once('\n').unwrap().1;
            let body =
                body.replacen("metadata:\n", IN_METADATA, 1)
                    .replacen("\nspec:\n", IN_SPEC, 1);
            let body = body.replace(
                "values: [amd64",
                "values: ['https://example.com/hush-value', amd64",
            );
            versions
                .iter()
                .map(|version| format!("apiVersion: {group}/{version}\n{body}"))
                .collect()
        }
    }
}

/// Its CRDs take any field, and a policy quotes the script of every object that it is asked to refuse.
async fn talkative_cluster() -> Rig {
    let rig = Rig::start().await;
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    for (kind, group, plural, versions) in CRDS {
        let version = |name: &&str| {
            let is_stored = *name == versions[0];
            json!({"name": name, "served": true, "storage": is_stored, "schema": schema, "subresources": {"status": {}}})
        };
        rig.create(&json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural},
                "versions": versions.iter().map(version).collect::<Value>(),
            },
        }))
        .await;
        rig.await_served(&format!("/apis/{group}/{}/{plural}", versions[0]))
            .await;
    }
    kubectl_apply(&rig, include_str!("quoting_policy.yaml"));
    let mut refused = super::class("echo");
    refused["spec"]["role"] = "refused".into();
    until(
        async || rig.try_create(&refused).await.is_err(),
        |is_refused| *is_refused,
    )
    .await;
    rig
}

fn kubectl_apply(rig: &Rig, text: &str) {
    rig.run(&rig.path().join("kubectl"), &["apply", "-f", "-"], text);
}

/// All that one caller has been sent, by the request that got it.
struct Haul {
    client: Client,
    replies: BTreeMap<String, String>,
    /// The previews that it made.
    previews: Vec<String>,
}

impl Haul {
    async fn get(&mut self, path: &str) -> Vec<String> {
        if self.replies.contains_key(path) {
            return Vec::new();
        }
        let reply = self.client.page(path).await;
        assert!(reply.status < 500, "{path}: {}", reply.text);
        self.replies.insert(
            path.to_owned(),
            format!("{:?}{}", reply.headers, reply.text),
        );
        reply.attributes("a[href^='/']", "href")
    }

    async fn post(&mut self, path: &str, body: Value) -> Value {
        let reply = self.client.raw("POST", path, body.to_string()).await;
        assert!(reply.status < 300, "{path} {body}: {}", reply.text);
        self.replies.insert(
            format!("POST {path} {}", self.replies.len()),
            reply.text.clone(),
        );
        serde_json::from_str(&reply.text).unwrap()
    }

    async fn make_previews(&mut self, templates: &[Value]) {
        for template in templates {
            let mut requests = vec![json!({"template": template["id"], "delete": true})];
            for revision in 1..=template["latest_revision"].as_i64().unwrap() {
                requests.push(json!({"template": template["id"], "revision": revision}));
            }
            for request in requests {
                let preview = self.post("/api/v1/previews", request).await;
                self.previews.push(id(&preview).to_owned());
            }
        }
    }

    /// Every route of the OpenAPI document that can be read, with every id that fits it, also as CSV.
    async fn walk_api(&mut self, ids: &BTreeMap<&str, Vec<String>>) {
        let document = self.client.page("/api/openapi.json").await.json(200);
        let no_such_id = vec!["none".to_owned()];
        for (route, item) in document["paths"]
            .as_object()
            .unwrap()
            .iter()
            .filter(|(_, item)| item["get"].is_object())
        {
            let collection = route
                .split("/{")
                .next()
                .unwrap()
                .rsplit('/')
                .next()
                .unwrap();
            for id in ids.get(collection).unwrap_or(&no_such_id) {
                for number in ["1", "2", "3"] {
                    let path = route.replace("{id}", id).replace("{number}", number);
                    self.get(&path).await;
                    if item["get"].to_string().contains("text/csv") {
                        self.get(&format!("{path}?format=csv")).await;
                    }
                    if item["get"]["parameters"]
                        .to_string()
                        .contains("\"revision\"")
                    {
                        self.get(&format!("{path}?revision={number}")).await;
                    }
                }
            }
        }
    }

    /// Filters multiply without end, so only the links to templates and previews are followed with their queries.
    async fn crawl(&mut self, previews: &[String]) {
        let mut queue: Vec<_> = previews
            .iter()
            .map(|id| format!("/previews/{id}"))
            .collect();
        queue.extend(["/".to_owned(), "/search?q=default".to_owned()]);
        while let Some(link) = queue.pop() {
            let link = link.split('#').next().unwrap();
            let is_of_templates =
                link.contains("/templates/") || link.contains("/previews/") || link.contains("q=");
            let path = if is_of_templates {
                link
            } else {
                link.split('?').next().unwrap()
            };
            queue.extend(self.get(path).await);
        }
    }

    async fn ask_grafana(&mut self) {
        let range = json!({"from": "now-1d", "to": "now+1h"});
        for metric in self
            .post("/grafana/metrics", json!({}))
            .await
            .as_array()
            .unwrap()
            .clone()
        {
            self.post(
                "/grafana/query",
                json!({"range": range, "targets": [{"target": metric["value"]}]}),
            )
            .await;
        }
        self.post(
            "/grafana/annotations",
            json!({"range": range, "annotation": {"query": "template_changes"}}),
        )
        .await;
        for key in self
            .post("/grafana/tag-keys", json!({}))
            .await
            .as_array()
            .unwrap()
            .clone()
        {
            self.post(
                "/grafana/tag-values",
                json!({"range": range, "key": key["text"]}),
            )
            .await;
        }
    }

    fn with_secrets(&self) -> BTreeMap<&str, &str> {
        let excerpts = self.replies.iter().filter_map(|(request, reply)| {
            let start = reply.to_ascii_lowercase().find(SECRET)?;
            let excerpt = reply.floor_char_boundary(start.saturating_sub(80))
                ..reply.floor_char_boundary(start + 40);
            Some((request.as_str(), &reply[excerpt]))
        });
        excerpts.collect()
    }
}

#[tokio::test]
#[ignore = "needs control-plane"]
async fn a_viewer_finds_no_planted_secret_in_anything_that_they_can_fetch() {
    let rig = talkative_cluster().await;
    let server = Server::watching(&rig, &["--allow-apply"]).await;
    let viewer = with_role(&server, "viewer").await;
    let editor = with_role(&server, "editor").await;

    // Each template gets a revision from the cluster or a file, and then saved ones with other secrets.
    let mut secrets = BTreeSet::new();
    let mut kinds = BTreeSet::new();
    for starter in server.list("/templates/starters").await {
        let texts = planted(&starter);
        let checked = server
            .send("POST", "/templates/validate", json!({"source": texts[0]}))
            .await
            .json(200);
        let kind = checked["documents"][0]["kind"].as_str().unwrap().to_owned();
        if !kinds.insert(kind.clone()) {
            continue;
        }
        if CRDS.iter().any(|(own, ..)| *own == kind) {
            kubectl_apply(&rig, &texts[0]);
        } else {
            editor
                .send(
                    "POST",
                    "/templates",
                    json!({"cluster": "rig", "source": texts[0]}),
                )
                .await
                .json(201);
        }
        let template = template_of(&server, &kind, |_| true).await;
        for text in &texts {
            save(&editor, &template, &text.replace("hush-", "hush-new-")).await;
            let words = text
                .split(|c: char| !c.is_alphanumeric() && c != '-')
                .filter(|word| word.starts_with(SECRET));
            secrets.extend(
                words.map(|word| (id(&template).to_owned(), word.replace("hush-", "hush-new-"))),
            );
        }
    }
    assert_eq!(kinds.len(), 10, "{kinds:?}");
    rig.create(&objects::claim(
        "v1",
        "claim",
        "node",
        &[("Initialized", "Initialized")],
    ))
    .await;
    rig.create(&objects::node("node", json!({}))).await;
    rig.create(&objects::node(
        "controller",
        json!({"node.kubernetes.io/controller": "true"}),
    ))
    .await;
    let problem = json!({"type": "Ready", "status": "False", "reason": "BadScript", "message": "near hush-status"});
    rig.set_status(&super::class(""), json!({"conditions": [problem]}))
        .await;
    let class = template_of(&server, "EC2NodeClass", |_| true).await;
    let problems =
        async || editor.get(&format!("/templates/{}", id(&class))).await["problems"].to_string();
    until(problems, |problems| problems.contains("hush-status")).await;
    server.await_count("/nodes", 2).await;

    // The cluster quotes a script in a dry run, and in refusing an apply. Another text cannot be read at all.
    let mut refused = super::class("echo hush-refused and more");
    refused["spec"]["role"] = "refused".into();
    let tried = super::preview(&editor, &[&refused]).await;
    assert!(
        tried["errors"].to_string().contains("hush-refused"),
        "{tried}"
    );
    let untried = super::preview(&viewer, &[&refused]).await;
    apply(&editor, &untried)
        .await
        .assert_problem(409, "hush-refused");
    let unreadable = json!({"cluster": "rig", "source": "hush-twice: 1\nhush-twice: 2"});
    let unreadable = editor.send("POST", "/previews", unreadable).await.json(201);

    // This text has no secret, but the refusal quotes the live object's.
    let mut harmless = super::class("");
    harmless["spec"].as_object_mut().unwrap().remove("userData");
    harmless["spec"]["role"] = "quoted".into();
    let quoting_live = super::preview(&editor, &[&harmless]).await;
    assert!(
        quoting_live["errors"].to_string().contains("hush-script"),
        "{quoting_live}"
    );
    // The error on a placeholder names it, and this one is a part of a password.
    harmless["spec"]["tags"] = json!({"https://me:${HUSH}@example.com": "x"});
    let naming_part = super::preview(&editor, &[&harmless]).await;
    assert!(
        naming_part["errors"]
            .to_string()
            .contains("placeholder ${HUSH}"),
        "{naming_part}"
    );

    let templates = server.list("/templates").await;
    let mut hauls = [viewer, editor].map(|client| Haul {
        client,
        replies: BTreeMap::new(),
        previews: Vec::new(),
    });
    let mut previews = Vec::new();
    for preview in [&tried, &untried, &unreadable, &quoting_live, &naming_part] {
        previews.push(id(preview).to_owned());
    }
    for haul in &mut hauls {
        haul.make_previews(&templates).await;
    }
    previews.extend(hauls[1].previews.clone());
    let mut ids = BTreeMap::from([("previews", previews.clone())]);
    for collection in ["templates", "nodes", "pools", "clusters"] {
        ids.insert(
            collection,
            server
                .list(&format!("/{collection}"))
                .await
                .iter()
                .map(|item| id(item).to_owned())
                .collect(),
        );
    }
    for haul in &mut hauls {
        haul.crawl(&previews).await;
        haul.walk_api(&ids).await;
        haul.ask_grafana().await;
    }

    let [viewer, editor] = &hauls;
    assert_eq!(viewer.with_secrets(), BTreeMap::new());
    for (template, secret) in &secrets {
        let revisions = &editor.replies[&format!("/api/v1/templates/{template}/revisions")];
        assert!(
            revisions.contains(secret),
            "{secret} was not planted: {revisions}"
        );
    }
    // Wherever an editor finds one, the viewer has looked too, unless the page is the editor's own.
    let seen_by_editor = editor.with_secrets();
    for part in [
        "/compare",
        "/diff",
        "/export",
        "/convert",
        "/previews/",
        "POST /api/v1/previews",
        id(&untried),
    ] {
        let is_shared = |request: &&str| {
            request.contains(part)
                && (part.starts_with("POST") || viewer.replies.contains_key(*request))
        };
        assert!(
            seen_by_editor.keys().any(is_shared),
            "an editor finds nothing in {part}"
        );
    }

    let terraform = template_of(&server, "TyphoonModules", |_| true).await;
    let page = &viewer.replies[&format!("/templates/{}", id(&terraform))];
    assert!(
        page.contains("must not be applied") && !page.contains("terraform apply"),
        "{page}"
    );
    assert!(
        viewer.replies[&format!("/api/v1/templates/{}/diff", id(&terraform))]
            .contains("viewers), changed")
    );

    let audit = server.page("/api/v1/audit").await.text;
    for (place, text) in [
        ("backup", backup(&server, &[]).await),
        ("audit log", audit),
        ("log", server.log()),
    ] {
        assert_eq!(
            text.lines().find(|line| line.contains(SECRET)),
            None,
            "in the {place}"
        );
    }
    command_line_hides_them(&server).await;
}

async fn command_line_hides_them(server: &Server) {
    let file = server.home.path().join("class.json");
    std::fs::write(&file, super::class("echo hush-file").to_string()).unwrap();
    let command = |output: &str| {
        let mut command = program(server.home.path());
        command
            .args([
                "template",
                "preview",
                "--cluster",
                "rig",
                "--server",
                &server.base,
                "--output",
                output,
            ])
            .arg(&file);
        command
    };
    for output in ["markdown", "text", "json"] {
        let printed = command(output)
            .env("NODELEDGER_TOKEN", ADMIN_TOKEN)
            .output()
            .await
            .unwrap()
            .stdout;
        let printed = String::from_utf8(printed).unwrap();
        assert!(
            printed.contains("(hidden from viewers), changed") && !printed.contains(SECRET),
            "{printed}"
        );
    }
    let with_admin_token_only = command("markdown").output().await.unwrap();
    assert!(
        String::from_utf8_lossy(&with_admin_token_only.stderr).contains("set NODELEDGER_TOKEN")
    );
}

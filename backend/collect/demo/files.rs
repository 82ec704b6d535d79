//! The software of the simulated clusters, and the files that they were made from.

use crate::collect::demo::fleet::{Cluster, FLEET};
use crate::collect::demo::script;
use crate::domain::advisories::facts::Install;
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::{Content, Sighting};

fn has(cluster: &Cluster, provisioner: Provisioner) -> bool {
    cluster
        .pools
        .iter()
        .any(|pool| pool.provisioner == provisioner)
}

pub fn installs(cluster: &Cluster, at: Time) -> Vec<Sighting> {
    let all = [
        (
            Provisioner::Karpenter,
            "kube-system",
            "karpenter",
            "karpenter:1.8.2",
        ),
        (
            Provisioner::Luna,
            "elotl",
            "elotl-luna-manager",
            "luna:v1.2.19",
        ),
    ];
    let own = all
        .into_iter()
        .filter(|(provisioner, ..)| has(cluster, *provisioner));
    let installs = own.filter_map(|(_, namespace, name, image)| {
        Install::of(namespace, name, &Default::default(), &[image.to_owned()])
    });
    installs
        .map(|install| {
            script::sighting(
                Resource::Deployments,
                install.name.clone(),
                at,
                false,
                Content::Install(install),
            )
        })
        .collect()
}

/// Of the cluster at an index of the plan.
pub fn files(index: usize) -> Vec<&'static str> {
    let all = [
        (Provisioner::Luna, LUNA),
        (Provisioner::Typhoon, TYPHOON),
        (Provisioner::Mke, MKE),
    ];
    all.into_iter()
        .filter(|(provisioner, _)| has(&FLEET[index % FLEET.len()], *provisioner))
        .map(|(_, source)| source)
        .collect()
}

const LUNA: &str = "labels: elotl-luna=true\nbinSelectPodCpuThreshold: \"3.0\"\nbinPackingNodeCpu: 3250m\nreuseBinSelectNodes: true\naws:\n  useSpotAdvisor: true\n";
const MKE: &str = "[scheduling_configuration]\ndefault_node_orchestrator = \"kubernetes\"\n\n[cluster_config]\ncloud_provider = \"azure\"\ncalico_vxlan = true\n";
const TYPHOON: &str = r#"module "edge" {
  source = "git::https://github.com/poseidon/typhoon//bare-metal/fedora-coreos/kubernetes?ref=v1.25.4"

  cluster_name           = "edge"
  matchbox_http_endpoint = "http://matchbox.example.com:8080"
  os_version             = "37.20221106.3.0"
  k8s_domain_name        = "edge.example.com"
  ssh_authorized_key     = var.ssh_key

  networking  = "calico"
  network_mtu = 8981 # jumbo frames
  controllers = local.controllers
  workers     = local.workers
}
"#;

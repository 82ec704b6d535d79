module "main" {
  source = "git::https://github.com/poseidon/typhoon//aws/fedora-coreos/kubernetes?ref=v1.36.1"

  cluster_name       = "main"
  dns_zone           = var.dns_zone
  dns_zone_id        = var.dns_zone_id
  ssh_authorized_key = var.ssh_key

  worker_count = 2
  worker_type  = "t3.small"
}

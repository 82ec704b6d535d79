//! `nodeledger serve`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::BoolishValueParser;
use clap::value_parser;

use crate::cli::{access, database, endpoints, server};
use crate::collect::kubernetes::kubeconfig::files;
use crate::collect::kubernetes::kubeconfig::format::Kubeconfig;
use crate::service::config::{Config, Retention};

#[derive(clap::Args)]
pub struct Args {
    /// The address and port to serve on
    #[arg(
        long,
        env = "NODELEDGER_LISTEN",
        default_value = server::DEFAULT_ADDRESS,
        value_name = "ADDRESS",
        value_parser = server::address,
    )]
    listen: SocketAddr,

    #[command(flatten)]
    database: database::Args,

    /// The kubeconfig to read [default: as kubectl finds it]
    #[arg(long, env = "NODELEDGER_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// A context to watch; repeat it for more [default: the current context]
    #[arg(
        long,
        env = "NODELEDGER_CONTEXT",
        value_name = "NAME",
        value_delimiter = ','
    )]
    context: Vec<String>,

    /// Watch every context of the kubeconfig
    #[arg(long, env = "NODELEDGER_ALL_CONTEXTS", value_parser = BoolishValueParser::new())]
    all_contexts: bool,

    /// Watch the cluster that nodeledger runs in, with its pod's service account
    #[arg(long, env = "NODELEDGER_IN_CLUSTER", value_parser = BoolishValueParser::new())]
    in_cluster: bool,

    /// Let editors apply templates to the clusters whose `apply_enabled` is on
    #[arg(long, env = "NODELEDGER_ALLOW_APPLY", value_parser = BoolishValueParser::new())]
    allow_apply: bool,

    /// Contact only clusters, and endpoints that were set explicitly
    #[arg(long, env = "NODELEDGER_OFFLINE", value_parser = BoolishValueParser::new())]
    offline: bool,

    /// How long to keep events that no receipt cites
    #[arg(
        long,
        env = "NODELEDGER_EVENT_RETENTION_DAYS",
        value_name = "DAYS",
        default_value_t = Retention::default().event_days,
        value_parser = value_parser!(u16).range(1..),
    )]
    event_retention_days: u16,

    /// How long to keep ended pods that no receipt cites
    #[arg(
        long,
        env = "NODELEDGER_POD_RETENTION_DAYS",
        value_name = "DAYS",
        default_value_t = Retention::default().pod_days,
        value_parser = value_parser!(u16).range(1..),
    )]
    pod_retention_days: u16,

    #[command(flatten)]
    endpoints: endpoints::Args,

    #[command(flatten)]
    access: access::Args,
}

pub async fn run(args: Args) -> Result<()> {
    let kubeconfig = args.read_kubeconfig()?;
    let config = Config {
        contexts: files::choose_contexts(&kubeconfig, &args.named_contexts(), args.all_contexts)?,
        known_contexts: kubeconfig.context_names(),
        kubeconfig: args.kubeconfig.clone(),
        in_cluster: args.in_cluster,
        retention: Retention {
            event_days: args.event_retention_days,
            pod_days: args.pod_retention_days,
        },
        allow_apply: args.allow_apply,
        endpoints: args.endpoints.resolve(args.offline),
        single_sign_on: args.access.single_sign_on()?,
        proxies: args.access.proxies(),
        public_url: args.access.public_url,
        ..Config::default()
    };
    server::run(args.listen, &args.database, args.offline, config).await
}

impl Args {
    fn named_contexts(&self) -> Vec<String> {
        self.context
            .iter()
            .filter(|name| !name.is_empty())
            .cloned()
            .collect()
    }

    fn read_kubeconfig(&self) -> Result<Kubeconfig> {
        let names_a_kubeconfig =
            self.kubeconfig.is_some() || !self.named_contexts().is_empty() || self.all_contexts;
        // In a pod, a kubeconfig that happens to lie about is read only if a flag asks for it.
        if self.in_cluster && !names_a_kubeconfig {
            return Ok(Kubeconfig::default());
        }
        files::read(self.kubeconfig.as_deref())
    }
}

//! Plans from files alone, with no server and no database.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use clap::builder::BoolishValueParser;

use crate::cli::endpoints;
use crate::cli::plans::inputs;
use crate::collect::plans::files::Files;
use crate::collect::plans::region_catalog;
use crate::domain::base::time;
use crate::domain::base::version::Version;
use crate::domain::plans::catalog::MachineCatalog;
use crate::domain::plans::change::Change;
use crate::domain::plans::scenario::{Scenario, Task};
use crate::domain::plans::view::Plan;
use crate::domain::plans::{drift, planner};

const REGION_LABEL: &str = "topology.kubernetes.io/region";

#[derive(clap::Args)]
pub struct Options {
    /// Take the public list prices of this region of AWS or Azure [default: that of the Nodes]
    #[arg(long, conflicts_with = "catalog")]
    region: Option<String>,

    /// Take the instance types and their prices from this JSON file
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,

    /// Follow the rules of this release [default: the newest]
    #[arg(long, value_name = "VERSION")]
    karpenter_version: Option<Version>,

    /// Print to standard error how many seconds it took to read the files, and to solve
    //
    // The benchmark reads this line: `timings: read=0.412000 solve=0.031000`.
    #[arg(long)]
    timings: bool,

    /// Contact only endpoints that were set explicitly
    #[arg(long, env = "NODELEDGER_OFFLINE", value_parser = BoolishValueParser::new())]
    offline: bool,

    #[command(flatten)]
    endpoints: endpoints::Args,
}

pub async fn plan(paths: &[PathBuf], options: &Options, consolidate: bool) -> Result<Plan> {
    let reading = Instant::now();
    let mut files = Files::default();
    inputs::read_into(&mut files, paths)?;
    let change = files.into_change();
    let mut scenario = Scenario {
        now: time::now(),
        version: options.karpenter_version,
        ..Scenario::default()
    };
    change.apply_to(&mut scenario);
    let read = reading.elapsed().as_secs_f64();

    let mut catalog = catalog(options, &change).await?;
    catalog.learn_from(&scenario, &change.templates);
    catalog.add_to(&mut scenario, &change.templates);
    drop(change);

    let solving = Instant::now();
    let mut task = Task {
        replace: drift::unlike_their_pools(&scenario),
        ..Task::default()
    };
    if !task.replace.is_empty() {
        scenario.not_checked.push(drift::NOT_CHECKED.to_owned());
    }
    if consolidate {
        task.consolidate = scenario.pool_names();
    }
    let plan = planner::plan(&scenario, &task);
    if options.timings {
        let solve = solving.elapsed().as_secs_f64();
        eprintln!("timings: read={read:.6} solve={solve:.6}");
    }
    Ok(plan)
}

async fn catalog(options: &Options, change: &Change) -> Result<MachineCatalog> {
    if let Some(path) = &options.catalog {
        let text = inputs::read_text(path)?;
        return Ok(MachineCatalog::from_json(&text).map_err(|fault| inputs::fault(path, fault))?);
    }
    let region = match &options.region {
        Some(region) => region,
        None => region_of_nodes(change)?,
    };
    let endpoints = options.endpoints.resolve(options.offline);
    region_catalog::fetch(region, endpoints).await
}

fn region_of_nodes(change: &Change) -> Result<&str> {
    let machines = change.nodes.iter().chain(&change.node_claims);
    let mut regions: BTreeSet<&str> = machines
        .filter_map(|machine| machine.label(REGION_LABEL))
        .collect();
    match regions.pop_first() {
        Some(region) if regions.is_empty() => Ok(region),
        Some(_) => bail!("the files have Nodes of several regions; choose one with --region"),
        None => bail!(
            "say where the nodes would run: --region us-east-1 takes that region's public \
             prices, --catalog FILE takes yours, and --cluster NAME asks a server"
        ),
    }
}

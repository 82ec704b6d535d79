//! Lists the background work of a server: its collectors, its kinds of job and its kinds of task.

use std::sync::Arc;

use crate::collect::clouds;
use crate::service::accounts::inventory::InventoryJob;
use crate::service::accounts::release::InstanceReleaser;
use crate::service::allocation;
use crate::service::app::App;
use crate::service::collector::collectors::Collectors;
use crate::service::collector::derivation::DerivationJob;
use crate::service::collector::sharing;
use crate::service::findings::upkeep::FindingsUpkeep;
use crate::service::parts::Parts;
use crate::service::previews::settling::ApplySettler;
use crate::service::prices::feeds::PriceFeedJob;
use crate::service::prices::offerings::OfferingsJob;
use crate::service::prices::spot_history::SpotHistoryJob;
use crate::service::runtime::job_runner::{JobKind, JobRunner};
use crate::service::runtime::retention::RetentionJob;
use crate::service::runtime::supervisor::Supervisor;
use crate::service::runtime::task_runner::{Payload, TaskRunner, Worker};
use crate::store::Db;

/// Makes the supervisor of all background loops. They start when it is run.
pub fn supervisor(parts: &Parts) -> Supervisor {
    let db = &parts.db.background;
    let mut supervisor = Supervisor::new(parts.vitals.clone());

    let collectors = Collectors {
        db: parts.db.collectors.clone(),
        identity: parts.identity.clone(),
        connector: parts.connector(&parts.db.collectors),
        sealer: parts.sealer.clone(),
        vitals: parts.vitals.clone(),
        clusters_changed: parts.clusters_changed.clone(),
    };
    supervisor.add_graceful("leases", move |stop| collectors.clone().run(stop));

    let upkeep = parts.upkeep.clone();
    supervisor.add("ledger", move || upkeep.clone().run());

    let allocation_db = db.clone();
    supervisor.add("allocation", move || {
        allocation::upkeep::run(allocation_db.clone())
    });

    let findings = FindingsUpkeep {
        app: App::for_background(parts),
        db: db.clone(),
    };
    supervisor.add("findings", move || findings.clone().run());

    let sharing_db = db.clone();
    supervisor.add("shared-machines", move || sharing::run(sharing_db.clone()));

    for kind in job_kinds(parts) {
        let runner = JobRunner {
            db: db.clone(),
            brief_db: parts.db.brief.clone(),
            kind,
        };
        supervisor.add(runner.kind.name(), move || runner.clone().run());
    }

    add_tasks(&mut supervisor, db, InstanceReleaser { db: db.clone() });
    add_tasks(
        &mut supervisor,
        db,
        ApplySettler {
            db: db.clone(),
            sealer: parts.sealer.clone(),
        },
    );
    supervisor
}

fn job_kinds(parts: &Parts) -> Vec<Arc<dyn JobKind>> {
    let db = &parts.db.background;
    let mut kinds: Vec<Arc<dyn JobKind>> = vec![
        Arc::new(DerivationJob { db: db.clone() }),
        Arc::new(InventoryJob {
            db: db.clone(),
            logins: parts.logins(db),
        }),
        Arc::new(OfferingsJob {
            db: db.clone(),
            logins: parts.logins(db),
        }),
        Arc::new(RetentionJob {
            db: db.clone(),
            retention: parts.config.retention,
        }),
        Arc::new(SpotHistoryJob {
            db: db.clone(),
            logins: parts.logins(db),
            upkeep: parts.upkeep.clone(),
        }),
    ];
    for feed in clouds::price_feeds() {
        kinds.push(Arc::new(PriceFeedJob {
            feed,
            db: db.clone(),
            logins: parts.logins(db),
            upkeep: parts.upkeep.clone(),
        }));
    }
    kinds
}

fn add_tasks<W: Worker>(supervisor: &mut Supervisor, db: &Db, worker: W) {
    let runner = TaskRunner {
        db: db.clone(),
        worker,
    };
    supervisor.add(W::Payload::KIND, move || runner.clone().run());
}

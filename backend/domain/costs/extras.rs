//! Lists the *extras* of a machine: the disks and fees that are billed beside it.

use crate::domain::base::provisioner::Provisioner;
use crate::domain::costs::billing::Billing;
use crate::domain::costs::lines::CostKind;
use crate::domain::prices::book::PriceBook;
use crate::domain::prices::part::Part;
use crate::domain::prices::price::PriceComponent;
use crate::domain::prices::shape::Size;

const UNKNOWN_DISK: &str = "Its type or size is not known. \
    Add the cloud account, or import a price for the disk \"unknown\"";

/// A disk or a fee that has cost lines of its own.
pub struct Extra {
    pub kind: CostKind,
    /// What its lines are called.
    pub title: String,
    /// The quantities whose prices add up to its rate.
    pub parts: Vec<Part>,
    /// Whether its parts are due once for each core that the machine has at the time.
    pub is_by_core: bool,
    /// Whether those quantities are guessed.
    pub is_guess: bool,
    /// Whether it is billed only while the machine runs.
    pub needs_power: bool,
    /// Why it has no price, where a missing price is not the cause.
    pub unpriced_reason: Option<&'static str>,
}

impl Extra {
    /// Its parts on a machine of this size.
    pub fn parts_for(&self, size: &Size) -> Vec<Part> {
        let mut parts = self.parts.clone();
        if self.is_by_core {
            for part in &mut parts {
                part.quantity *= size.cores().unwrap_or_default();
            }
        }
        parts
    }
}

/// The extras of a machine. The book needs to have only the instance types.
pub fn list(billing: &Billing, book: &PriceBook) -> Vec<Extra> {
    let google_type = book.google_type(&billing.shape);
    let includes_local_ssds = google_type.is_some_and(|machine| machine.bundles_local_ssd());

    let mut extras = Vec::new();
    for disk in &billing.disks {
        if includes_local_ssds && disk.is_local_ssd() {
            continue;
        }
        extras.push(Extra {
            kind: CostKind::Disk,
            title: disk.title(),
            parts: disk.parts(),
            is_by_core: false,
            is_guess: billing.disks_are_guessed,
            needs_power: disk.is_local_ssd(),
            unpriced_reason: if disk.is_known() {
                None
            } else {
                Some(UNKNOWN_DISK)
            },
        });
    }
    extras.extend(management_fee(billing));
    extras
}

/// What EKS charges for managing a node of Auto Mode, or a hybrid node.
fn management_fee(billing: &Billing) -> Option<Extra> {
    let provisioner = billing.shape.provisioner?;
    let part = match provisioner {
        Provisioner::EksAuto => {
            let instance_type = billing.shape.instance_type.as_ref()?;
            Part::new(PriceComponent::Fee, format!("eks-auto:{instance_type}"), 1)
        }
        Provisioner::EksHybrid if billing.size.cores().is_some() => {
            Part::new(PriceComponent::Fee, "eks-hybrid", 1)
        }
        _ => return None,
    };

    Some(Extra {
        kind: CostKind::Fee,
        title: provisioner.label().to_owned(),
        parts: vec![part],
        is_by_core: provisioner == Provisioner::EksHybrid,
        is_guess: false,
        needs_power: true,
        unpriced_reason: None,
    })
}

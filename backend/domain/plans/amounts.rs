//! Words an amount of a resource, such as "1.5 CPUs" or "16 GiB of memory".

use rust_decimal::Decimal;

use crate::domain::base::text::count;
use crate::domain::kubernetes::resource_list::{CPU, MEMORY, PODS, STORAGE};
use crate::domain::plans::pool_settings::NODES;

const MIB: i64 = 1 << 20;
const GIB: i64 = 1 << 30;

/// `amount` is in the units of a `ResourceList`.
pub fn shown_amount(resource: &str, amount: i64) -> String {
    match resource {
        CPU if amount == 1_000 => "1 CPU".to_owned(),
        CPU => format!("{} CPUs", Decimal::new(amount, 3).normalize()),
        MEMORY => format!("{} of memory", shown_bytes(amount)),
        STORAGE => format!("{} of ephemeral storage", shown_bytes(amount)),
        PODS => count(amount, "pod"),
        NODES => count(amount, "node"),
        _ if resource.starts_with("hugepages-") => {
            format!("{} of `{resource}`", shown_bytes(amount))
        }
        _ => format!("{amount} `{resource}`"),
    }
}

fn shown_bytes(bytes: i64) -> String {
    let in_units = |unit: i64| {
        let units = Decimal::from(bytes) / Decimal::from(unit);
        units.round_dp(1).normalize()
    };
    if bytes >= GIB {
        format!("{} GiB", in_units(GIB))
    } else {
        format!("{} MiB", in_units(MIB))
    }
}

//! The few instance types that the simulated fleet uses. Their prices are samples: close to list
//! prices, but not current.

use rust_decimal::{Decimal, dec};

use crate::domain::scheduling::type_name::TypeName;

pub struct Machine {
    pub name: &'static str,
    pub vcpus: i64,
    pub memory_gib: i64,
    pub gpus: i32,
    pub arch: &'static str,
    /// The on-demand price of an hour with Linux. One type has none, to show how that looks.
    pub rate: Option<Decimal>,
}

impl Machine {
    pub fn cpu_millis(&self) -> i64 {
        self.vcpus * 1_000
    }

    pub fn memory_bytes(&self) -> i64 {
        self.memory_gib << 30
    }

    /// How many pods it may run. On AWS that follows from its network interfaces.
    pub fn pod_limit(&self) -> i64 {
        match TypeName::parse(self.name) {
            Some(_) if self.vcpus < 16 => 58,
            Some(_) => 234,
            None => 110,
        }
    }
}

const fn machine(name: &'static str, vcpus: i64, memory_gib: i64, rate: Decimal) -> Machine {
    Machine {
        name,
        vcpus,
        memory_gib,
        gpus: 0,
        arch: "amd64",
        rate: Some(rate),
    }
}

pub const M5_2XLARGE: Machine = machine("m5.2xlarge", 8, 32, dec!(0.384));
pub const M6I_XLARGE: Machine = machine("m6i.xlarge", 4, 16, dec!(0.192));
pub const M6I_2XLARGE: Machine = machine("m6i.2xlarge", 8, 32, dec!(0.384));
pub const C6I_2XLARGE: Machine = machine("c6i.2xlarge", 8, 16, dec!(0.34));
pub const C6I_4XLARGE: Machine = machine("c6i.4xlarge", 16, 32, dec!(0.68));
pub const R6I_2XLARGE: Machine = machine("r6i.2xlarge", 8, 64, dec!(0.504));
pub const M7G_2XLARGE: Machine = Machine {
    arch: "arm64",
    ..machine("m7g.2xlarge", 8, 32, dec!(0.3264))
};
pub const G5_2XLARGE: Machine = Machine {
    gpus: 1,
    ..machine("g5.2xlarge", 8, 32, dec!(1.212))
};
pub const N2_STANDARD_8: Machine = machine("n2-standard-8", 8, 32, dec!(0.388472));
pub const E2_STANDARD_4: Machine = machine("e2-standard-4", 4, 16, dec!(0.134));
pub const D4S_V3: Machine = machine("Standard_D4s_v3", 4, 16, dec!(0.24));
pub const METAL_32C: Machine = machine("metal-32c", 32, 128, dec!(0.3));
pub const METAL_64C: Machine = Machine {
    rate: None,
    ..machine("metal-64c", 64, 256, Decimal::ZERO)
};

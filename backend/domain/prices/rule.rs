//! A user's own terms: a discount, rates for machines that no cloud prices, or a cluster's fixed fee.

use chrono::{DateTime, Utc};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::{ClusterId, RuleId};
use crate::domain::base::invalid::{self, Invalid};
use crate::domain::base::money::{MAX_RATE, Money};
use crate::domain::base::time::{self, Time};
use crate::domain::base::typed_number;
use crate::domain::prices::file;
use crate::domain::prices::quote::{PriceBasis, Quote, Quoted};
use crate::domain::prices::shape::Size;

/// A discount, a set of rates or a fee, for a cloud, a cluster, or else the nodes that are in no cloud.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PriceRule {
    pub id: RuleId,
    pub cloud: Option<Cloud>,
    /// The cluster's name.
    pub cluster: Option<String>,
    pub cluster_id: Option<ClusterId>,
    /// Taken off every list price.
    #[schema(value_type = Option<String>, example = "12.5")]
    pub discount_percent: Option<Decimal>,
    /// By the hour, for each core of a Node's capacity.
    pub per_core: Option<Money>,
    pub per_gib: Option<Money>,
    pub per_gpu: Option<Money>,
    /// A fixed fee by the hour, for each cluster.
    pub per_cluster: Option<Money>,
    /// What that fee is for. Null is the control plane.
    pub fee_name: Option<String>,
    pub currency: Option<String>,
    pub valid_from: DateTime<Utc>,
    pub valid_to: Option<DateTime<Utc>>,
    pub created_by: String,
}

/// One of: `discount_percent`; rates and their `currency`; `per_cluster` and its `currency`.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"cloud": "aws", "discount_percent": "12"})))]
pub struct NewPriceRule {
    pub cloud: Option<Cloud>,
    /// A cluster's name or id.
    pub cluster: Option<String>,
    /// It may have a percent sign, and a comma for the point.
    #[serde(default, deserialize_with = "typed_number::percent")]
    #[schema(value_type = Option<String>, example = "12.5")]
    pub discount_percent: Option<Decimal>,
    #[serde(default, deserialize_with = "typed_number::money")]
    pub per_core: Option<Money>,
    #[serde(default, deserialize_with = "typed_number::money")]
    pub per_gib: Option<Money>,
    #[serde(default, deserialize_with = "typed_number::money")]
    pub per_gpu: Option<Money>,
    /// A fixed fee by the hour, for the cluster or for each cluster in the cloud. It may be zero.
    #[serde(default, deserialize_with = "typed_number::money")]
    pub per_cluster: Option<Money>,
    /// What that fee is for, such as a licence. Without a name, it takes the place of the control plane's list price.
    pub fee_name: Option<String>,
    pub currency: Option<String>,
    /// By default, now. An earlier time changes past costs.
    #[serde(default, deserialize_with = "time::from_query")]
    #[schema(value_type = Option<String>, example = "2026-01-01")]
    pub valid_from: Option<DateTime<Utc>>,
    #[serde(default, deserialize_with = "time::from_query")]
    #[schema(value_type = Option<String>)]
    pub valid_to: Option<DateTime<Utc>>,
}

impl NewPriceRule {
    pub fn check(&self, now: Time) -> Result<(), Vec<Invalid>> {
        let mut faults = Vec::new();
        let mut refuse = |field: &str, message: &str| faults.push(Invalid::field(field, message));
        let has_rates = self.per_core.is_some() || self.per_gib.is_some() || self.per_gpu.is_some();
        let has_fee = self.per_cluster.is_some();

        if usize::from(self.discount_percent.is_some())
            + usize::from(has_rates)
            + usize::from(has_fee)
            != 1
        {
            refuse(
                "discount_percent",
                "give either a discount, or rates, or a cluster's fee",
            );
        }
        if self
            .per_cluster
            .is_some_and(|fee| Money::rate(fee.decimal()).is_none())
        {
            refuse(
                "per_cluster",
                &format!("must be from 0 to below {MAX_RATE}"),
            );
        }
        if self.fee_name.is_some() && !has_fee {
            refuse("fee_name", "needs the amount of the fee beside it");
        }
        if let Some(Err(fault)) = self.fee_name.as_deref().map(invalid::name) {
            refuse("fee_name", &fault.message);
        }
        if let Some(percent) = self.discount_percent
            && (percent < Decimal::ZERO || percent >= Decimal::ONE_HUNDRED || percent.scale() > 6)
        {
            refuse(
                "discount_percent",
                "must be from 0 to below 100, with at most 6 decimals",
            );
        }
        if self.per_gpu.is_some() && self.per_core.is_none() && self.per_gib.is_none() {
            refuse(
                "per_gpu",
                "needs a rate for a core or a GiB beside it, because a rule prices whole nodes",
            );
        }
        if self.cloud.is_some() && self.cluster.is_some() {
            refuse("cloud", "give either a cloud or a cluster, and not both");
        }
        if !has_rates && self.cloud.is_none() && self.cluster.is_none() {
            refuse("cloud", "a discount or a fee needs a cloud or a cluster");
        }
        if (has_rates || has_fee)
            && self
                .currency
                .as_deref()
                .is_none_or(|code| file::currency(code).is_err())
        {
            refuse("currency", "must be a code such as USD");
        }
        if self
            .valid_to
            .is_some_and(|to| to <= self.valid_from.unwrap_or(now))
        {
            refuse("valid_to", "must be after the start of the rule");
        }
        for (field, rate) in [
            ("per_core", self.per_core),
            ("per_gib", self.per_gib),
            ("per_gpu", self.per_gpu),
        ] {
            if let Some(Err(message)) = rate.map(|rate| file::rate(rate.decimal())) {
                refuse(field, &message);
            }
        }
        if faults.is_empty() {
            Ok(())
        } else {
            Err(faults)
        }
    }
}

impl PriceRule {
    pub(super) fn covers(&self, cluster: ClusterId, cloud: Option<Cloud>, at: Time) -> bool {
        self.cluster_id
            .map_or(self.cloud == cloud, |own| own == cluster)
            && self.valid_from <= at
            && self.valid_to.is_none_or(|to| at < to)
    }

    pub(super) fn has_rates(&self) -> bool {
        self.per_core.is_some() || self.per_gib.is_some() || self.per_gpu.is_some()
    }

    /// Its fixed fee, if it has one.
    pub fn fee(&self) -> Option<Quote> {
        Some(self.own_quote(self.per_cluster?, "A rule's fixed fee"))
    }

    fn own_quote(&self, rate: Money, source: &str) -> Quote {
        Quote {
            rate,
            currency: self.currency.clone().unwrap_or_default(),
            basis: PriceBasis::Custom,
            source: source.to_owned(),
            price_from: self.valid_from,
            price_ids: Vec::new(),
            monthly_cap: None,
            is_own: true,
        }
    }

    pub(super) fn quote(&self, size: &Size) -> Quoted {
        let gpus = size.gpus.map(Decimal::from);
        if self.per_gpu.is_none() && gpus.is_some_and(|gpus| !gpus.is_zero()) {
            return Err("It has GPUs, and its rates have none for a GPU".to_owned());
        }
        let parts = [
            (self.per_core, size.cores(), "CPU"),
            (self.per_gib, size.gib(), "memory"),
            (self.per_gpu, gpus, "GPUs"),
        ];
        let mut sum = Decimal::ZERO;
        for (rate, amount, name) in parts
            .into_iter()
            .filter_map(|(rate, amount, name)| Some((rate?, amount, name)))
        {
            sum = sum.saturating_add(rate.decimal().saturating_mul(
                amount.ok_or_else(|| format!("The Node does not report its {name}"))?,
            ));
        }
        let rate = Money::rate(sum).ok_or("Its price is out of range")?;
        Ok(self.own_quote(rate, "Rates by core, GiB and GPU"))
    }

    /// Its terms in a few words.
    pub fn terms(&self) -> String {
        if let Some(fee) = self.fee() {
            let amount = format!("{} {} an hour", fee.rate, fee.currency);
            return match &self.fee_name {
                Some(name) => format!("{amount} for {name}, on top of the control plane's fee"),
                None => format!("{amount} instead of the control plane's list price"),
            };
        }
        let rates = [
            (self.per_core, "core"),
            (self.per_gib, "GiB"),
            (self.per_gpu, "GPU"),
        ];
        let rates: Vec<_> = rates
            .into_iter()
            .filter_map(|(rate, unit)| Some(format!("{} a {unit}", rate?)))
            .collect();
        match self.discount_percent {
            Some(percent) => format!("{}% off list prices", percent.normalize()),
            None => format!(
                "{}, in {} an hour",
                rates.join(", "),
                self.currency.as_deref().unwrap_or_default()
            ),
        }
    }

    pub fn scope(&self) -> &str {
        self.cluster
            .as_deref()
            .or(self.cloud.map(Cloud::label))
            .unwrap_or("Nodes in no cloud")
    }
}

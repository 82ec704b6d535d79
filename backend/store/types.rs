//! How domain types are stored. The domain itself knows nothing of sqlx.

use rust_decimal::Decimal;
use sqlx::{
    Decode, Postgres, Type,
    error::BoxDynError,
    postgres::{PgTypeInfo, PgValueRef},
    types::Json,
};
use uuid::Uuid;

use crate::domain::{
    access::Role,
    advisor::Component,
    bill::{BillFormat, BillState},
    classify::{CapacityType, Cloud, NodeRole, Provisioner},
    cluster::{Resource, Source, WatchState},
    cost::{Billing, CostKind, PriceBasis},
    history::{EndCause, EndKind, Event, FailureKind, StartCause, StartKind},
    ids::{
        BillId, ClusterId, EventId, NodeId, ObjectId, PoolId, PreviewId, PriceSourceId, TemplateId,
        UserId,
    },
    money::{Amounts, Money},
    node::{Corrections, NodeLink, NodeLinks, Object, PaidBy, Stops, Trouble},
    pod::Usage,
    price::{PriceComponent, PriceKind, Unit},
    template::{
        lineage::Legacy,
        live::LiveObject,
        view::{Origin, TemplateState, Withheld},
    },
};

/// Reads each of the types from a column of type `$stored`.
macro_rules! read_as {
    ($stored:ty, |$value:ident| $convert:expr; $($type:ty),+) => {$(
        impl Type<Postgres> for $type {
            fn type_info() -> PgTypeInfo {
                <$stored as Type<Postgres>>::type_info()
            }
        }

        impl<'r> Decode<'r, Postgres> for $type {
            fn decode(value: PgValueRef<'r>) -> Result<Self, BoxDynError> {
                let $value = <$stored as Decode<Postgres>>::decode(value)?;
                Ok($convert)
            }
        }
    )+};
}

read_as!(Uuid, |id| id.into(); BillId, ClusterId, EventId, NodeId, ObjectId, PoolId, PreviewId, PriceSourceId, TemplateId, UserId);
read_as!(Json<Self>, |json| json.0; crate::domain::unseen::Unseen);
read_as!(Json<Self>, |json| json.0; Corrections, PaidBy, Stops);
read_as!(Decimal, |amount| amount.into(); Money);
read_as!(Json<Self>, |json| json.0; Amounts, Billing, EndCause, Event, Legacy, LiveObject, NodeLink, NodeLinks, Object, StartCause, Usage);
read_as!(&str, |word| word.parse()?;
    BillFormat, BillState, PriceComponent, NodeRole, Component, Unit,
    CapacityType, Cloud, CostKind, EndKind, FailureKind, PriceBasis, PriceKind, Provisioner, Resource, Role, Source,
    StartKind, Origin, TemplateState, Withheld, Trouble, WatchState);

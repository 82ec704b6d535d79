//! Imports, restatements and deletions in any order, against a model that knows only whole deliveries.

use std::collections::BTreeMap;

use rand::{
    RngExt, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};
use serde_json::Value;

use super::{delete, export, import, total};
use crate::support::Server;

const SUB_ACCOUNTS: [&str; 4] = ["a", "b", "c", "d"];

/// What a delivery says of one sub-account: its days from the first of the month on.
struct Statement {
    days: u32,
    cost: u32,
}

struct Delivery {
    name: String,
    statements: BTreeMap<&'static str, Statement>,
    files: Vec<String>,
    /// The replies to those of its files that were taken.
    bills: Vec<Value>,
}

impl Delivery {
    /// Its rows are shuffled, and cut into parts anywhere.
    fn random(random: &mut StdRng, name: String) -> Self {
        let mut statements = BTreeMap::new();
        let mut rows = Vec::new();
        let how_many = random.random_range(1..=3);
        for sub_account in SUB_ACCOUNTS.sample(random, how_many) {
            let mut statement = Statement {
                days: random.random_range(1..=4),
                cost: 0,
            };
            for day in 1..=statement.days {
                for resource in [&format!("i-{sub_account}"), "logs", "images"] {
                    let cost = random.random_range(1..1_000);
                    statement.cost += cost;
                    rows.push(format!("{sub_account} {resource} {day} {cost}"));
                }
            }
            statements.insert(*sub_account, statement);
        }
        rows.shuffle(random);
        let rows_in_a_part = rows.len().div_ceil(random.random_range(1..=3));
        Self {
            name,
            statements,
            files: rows.chunks(rows_in_a_part).map(export).collect(),
            bills: Vec::new(),
        }
    }

    fn query(&self, may_drop: bool) -> String {
        format!(
            "delivery={}&parts={}&replace={may_drop}",
            self.name,
            self.files.len()
        )
    }
}

/// The deliveries that were taken and not deleted, oldest first.
#[derive(Default)]
struct Model(Vec<Delivery>);

impl Model {
    fn newest(&self, sub_account: &str) -> Option<&Statement> {
        self.0
            .iter()
            .rev()
            .find_map(|delivery| delivery.statements.get(sub_account))
    }

    fn total(&self) -> String {
        let newest = SUB_ACCOUNTS
            .iter()
            .filter_map(|sub_account| self.newest(sub_account));
        newest
            .map(|statement| statement.cost)
            .sum::<u32>()
            .to_string()
    }

    fn would_lose_days_to(&self, delivery: &Delivery) -> bool {
        let mut statements = delivery.statements.iter();
        statements.any(|(sub_account, new)| {
            self.newest(sub_account)
                .is_some_and(|old| old.days > new.days)
        })
    }
}

async fn send(server: &Server, model: &mut Model, mut delivery: Delivery, may_drop: bool) {
    let query = delivery.query(may_drop);
    let (last, others) = delivery.files.split_last().unwrap();
    for file in others {
        delivery
            .bills
            .push(import(server, &query, file.clone()).await.json(201));
        assert_eq!(
            total(server).await,
            model.total(),
            "between the parts of {}",
            delivery.name
        );
    }
    let reply = import(server, &query, last.clone()).await;
    if model.would_lose_days_to(&delivery) && !may_drop {
        reply.assert_problem(409, "would drop");
    } else {
        delivery.bills.push(reply.json(201));
        model.0.push(delivery);
    }
}

#[tokio::test]
async fn the_total_is_always_that_of_the_newest_delivery_of_each_sub_account() {
    let server = Server::start(&[]).await;
    for seed in 0..5 {
        let random = &mut StdRng::seed_from_u64(seed);
        let mut model = Model::default();
        for step in 0..30 {
            let action = if model.0.is_empty() {
                0
            } else {
                random.random_range(0..10)
            };
            match action {
                0..6 => {
                    let delivery = Delivery::random(random, format!("run-{step}"));
                    send(&server, &mut model, delivery, random.random_bool(0.4)).await;
                }
                6 => {
                    let earlier = model.0.choose(random).unwrap();
                    let file = earlier.files.choose(random).unwrap().clone();
                    let reply = import(&server, &earlier.query(false), file).await.json(201);
                    assert_eq!(reply["outcome"], "already-imported");
                }
                _ => {
                    let deleted = model.0.remove(random.random_range(0..model.0.len()));
                    for bill in &deleted.bills {
                        delete(&server, bill).await;
                    }
                }
            }
            assert_eq!(
                total(&server).await,
                model.total(),
                "seed {seed}, step {step}"
            );
        }
        for bill in server.list("/bills").await {
            delete(&server, &bill).await;
        }
    }
}

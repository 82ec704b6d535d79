//! Imports, restates and deletes bills in a random order, and compares the total with that of a
//! model that knows only whole deliveries.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::exports::{delete, export, import, total};
use crate::support::Server;

const SUB_ACCOUNTS: [&str; 4] = ["a", "b", "c", "d"];

/// What a delivery says of one sub-account: its cost for some days from the first of the month on.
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
    /// Makes up a delivery. Its rows are shuffled, and cut into parts anywhere.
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

    /// Returns the query with which each of the delivery's files is imported.
    fn query(&self, may_drop: bool) -> String {
        format!(
            "delivery={}&parts={}&replace={may_drop}",
            self.name,
            self.files.len()
        )
    }
}

/// What the server should hold.
#[derive(Default)]
struct Model {
    /// The deliveries that were taken and not deleted, oldest first.
    deliveries: Vec<Delivery>,
}

impl Model {
    fn newest(&self, sub_account: &str) -> Option<&Statement> {
        self.deliveries
            .iter()
            .rev()
            .find_map(|delivery| delivery.statements.get(sub_account))
    }

    fn total(&self) -> String {
        let mut total = 0;
        for sub_account in SUB_ACCOUNTS {
            if let Some(statement) = self.newest(sub_account) {
                total += statement.cost;
            }
        }
        total.to_string()
    }

    fn would_lose_days_to(&self, delivery: &Delivery) -> bool {
        let mut statements = delivery.statements.iter();
        statements.any(|(sub_account, new)| {
            self.newest(sub_account)
                .is_some_and(|old| old.days > new.days)
        })
    }
}

/// Imports a delivery part by part, and adds it to the model unless the server has to refuse it.
async fn send(server: &Server, model: &mut Model, mut delivery: Delivery, may_drop: bool) {
    let query = delivery.query(may_drop);
    let (last, others) = delivery.files.split_last().unwrap();
    for file in others {
        let bill = import(server, &query, file.clone()).await.json(201);
        delivery.bills.push(bill);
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
        model.deliveries.push(delivery);
    }
}

/// Imports a file of an earlier delivery again, which must change nothing.
async fn repeat_a_file(server: &Server, model: &Model, random: &mut StdRng) {
    let earlier = model.deliveries.choose(random).unwrap();
    let file = earlier.files.choose(random).unwrap().clone();
    let may_drop = false;
    let reply = import(server, &earlier.query(may_drop), file).await;
    assert_eq!(reply.json(201)["outcome"], "already-imported");
}

async fn delete_a_delivery(server: &Server, model: &mut Model, random: &mut StdRng) {
    let index = random.random_range(0..model.deliveries.len());
    let deleted = model.deliveries.remove(index);
    for bill in &deleted.bills {
        delete(server, bill).await;
    }
}

#[tokio::test]
async fn the_total_is_always_that_of_the_newest_delivery_of_each_sub_account() {
    let server = Server::start(&[]).await;
    for seed in 0..5 {
        let random = &mut StdRng::seed_from_u64(seed);
        let mut model = Model::default();
        for step in 0..30 {
            let action = if model.deliveries.is_empty() {
                0
            } else {
                random.random_range(0..10)
            };
            match action {
                0..6 => {
                    let delivery = Delivery::random(random, format!("run-{step}"));
                    let may_drop = random.random_bool(0.4);
                    send(&server, &mut model, delivery, may_drop).await;
                }
                6 => repeat_a_file(&server, &model, random).await,
                _ => delete_a_delivery(&server, &mut model, random).await,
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

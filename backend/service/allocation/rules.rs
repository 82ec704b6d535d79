//! Reads and changes the rules by which an admin names workloads.

use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::allocation::rule::{MOST_RULES, WorkloadRule};
use crate::domain::base::invalid::Invalid;
use crate::service::shared::error::Result;
use crate::store::access::audit;
use crate::store::allocation::rules;
use crate::store::postgres::database::Database;
use crate::store::runtime::locks;

pub struct WorkloadRules {
    pub db: Database,
}

impl WorkloadRules {
    /// The rules in the order in which they are tried.
    pub async fn list(&self, _scope: &Scope) -> Result<Vec<WorkloadRule>> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(rules::list(&mut conn).await?)
    }

    /// Changes the list of rules as it is stored at that moment, and returns the new one.
    pub async fn edit(
        &self,
        actor: &Actor,
        change: impl FnOnce(&mut Vec<WorkloadRule>),
    ) -> Result<Vec<WorkloadRule>> {
        actor.require(Role::Admin)?;
        let mut tx = self.db.writes.begin().await?;
        locks::take_turn(&mut tx, "nodeledger workload rules").await?;
        let mut list = rules::list(&mut tx).await?;
        change(&mut list);
        check(&list)?;

        let in_words: Vec<_> = list.iter().map(WorkloadRule::in_words).collect();
        audit::record(
            &mut tx,
            actor,
            "costs.set-workload-rules",
            &in_words.join("; "),
        )
        .await?;
        rules::replace(&mut tx, &list).await?;
        tx.commit().await?;
        Ok(list)
    }
}

fn check(list: &[WorkloadRule]) -> Result<(), Invalid> {
    if list.len() > MOST_RULES {
        return Err(Invalid::field(
            "rules",
            format!("may be at most {MOST_RULES}"),
        ));
    }
    for (place, rule) in list.iter().enumerate() {
        rule.check()?;
        let matches_alike =
            |earlier: &WorkloadRule| earlier.label == rule.label && earlier.prefix == rule.prefix;
        if let Some(earlier) = list[..place].iter().find(|earlier| matches_alike(earlier)) {
            let message = format!("Another rule matches the same pods: {}", earlier.in_words());
            return Err(Invalid::new(message));
        }
    }
    Ok(())
}

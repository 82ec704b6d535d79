//! What a reader may see.

use crate::domain::access::actor::{Actor, LacksRole, NODELEDGER, Role};

/// What a reader may see. Every read of a service takes one.
///
/// It has no default: a request gets it from its actor, and nodeledger's own work asks for
/// [`Scope::everything`]. Today every role sees all clusters, and roles differ only in whether they
/// see secrets and settings.
#[derive(Clone, Debug)]
pub struct Scope {
    actor: Actor,
}

impl Scope {
    pub fn of(actor: &Actor) -> Self {
        Self {
            actor: actor.clone(),
        }
    }

    /// The scope of background work and of the command line.
    pub fn everything() -> Self {
        Self {
            actor: Actor::operator(NODELEDGER),
        }
    }

    /// Whether the reader sees the secrets of templates, such as their `userData`.
    pub fn sees_secrets(&self) -> bool {
        self.actor.role >= Role::Editor
    }

    /// Refuses a reader whose role is lower than `role`.
    pub fn require(&self, role: Role) -> Result<(), LacksRole> {
        self.actor.require(role)
    }
}

//! Serves a model of a cloud on loopback, where a test can change it between requests.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use crate::support::{Answer, Call, StandIn};

/// The resources of a cloud, and how its API answers for them.
pub trait Model: Send + 'static {
    fn answer(&self, call: &Call) -> Answer;
}

/// A model that is being served. It dereferences to its server.
pub struct Served<Cloud> {
    model: Arc<Mutex<Cloud>>,
    server: StandIn,
}

impl<Cloud: Model> Served<Cloud> {
    pub async fn start(model: Cloud) -> Self {
        let model = Arc::new(Mutex::new(model));
        let shared = model.clone();
        Self {
            model,
            server: StandIn::playing(move |call| shared.lock().unwrap().answer(call)).await,
        }
    }

    pub fn change(&self, change: impl FnOnce(&mut Cloud)) {
        change(&mut self.model.lock().unwrap());
    }
}

impl<Cloud> Deref for Served<Cloud> {
    type Target = StandIn;

    fn deref(&self) -> &StandIn {
        &self.server
    }
}

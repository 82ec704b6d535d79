//! Registers handlers so that they compile quickly.
//!
//! axum wraps each handler in a dozen generic services, and for each of those the compiler proves
//! again that the handler's future is `Send`. Here every handler gets one and the same type first,
//! so that this work is done once.

use axum::extract::Request;
use axum::handler::Handler;
use axum::response::Response;
use axum::routing::MethodRouter;
use futures::future::BoxFuture;
use utoipa_axum::router::OpenApiRouter;

use crate::service::app::App;

type Reply = BoxFuture<'static, Response>;

/// A handler of any type. It is `Copy` because `utoipa_axum::routes!` uses its handlers in a loop.
#[derive(Clone, Copy)]
pub struct AnyHandler(&'static (dyn Fn(Request, App) -> Reply + Send + Sync));

impl AnyHandler {
    pub fn new<Extractors: 'static>(handler: impl Handler<Extractors, App>) -> Self {
        let call = move |request, app| -> Reply { Box::pin(handler.clone().call(request, app)) };
        // The router is built once, and lives as long as the process.
        Self(Box::leak(Box::new(call)))
    }
}

impl Handler<(), App> for AnyHandler {
    type Future = Reply;

    fn call(self, request: Request, app: App) -> Reply {
        (self.0)(request, app)
    }
}

/// Like axum's `get`, for the handler of a page.
pub fn get<Extractors: 'static>(handler: impl Handler<Extractors, App>) -> MethodRouter<App> {
    axum::routing::get(AnyHandler::new(handler))
}

/// Like axum's `post`, for the handler of a form.
pub fn post<Extractors: 'static>(handler: impl Handler<Extractors, App>) -> MethodRouter<App> {
    axum::routing::post(AnyHandler::new(handler))
}

/// The handlers of one path, with their descriptions for the OpenAPI document.
macro_rules! documented {
    ($($handler:ident),+) => {{
        // utoipa finds a description by its handler's name, so the name must stay.
        $(let $handler = $crate::http::shared::routing::AnyHandler::new($handler);)+
        utoipa_axum::routes!($($handler),+)
    }};
}

pub(crate) use documented;

/// Routes together with their descriptions for the OpenAPI document.
pub type Routes = OpenApiRouter<App>;

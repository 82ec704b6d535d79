//! Shows viewers the harmless parts of a Terraform file's modules.
//!
//! The labels of modules are the user's, so `harmless.txt` cannot list their paths. It has a part
//! for Typhoon's modules instead, and one for all others.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::domain::manifests::field::Step;
use crate::domain::templates::kinds::typhoon::module::Module;
use crate::domain::templates::pattern::pattern;
use crate::domain::templates::visibility::screen::Screen;

static PUBLIC_SOURCE: LazyLock<Regex> = LazyLock::new(|| {
    let git =
        r"(git::)?(https://)?github\.com/poseidon/typhoon(\.git)?//[a-z/-]+(\?ref=[\w.-]{1,40})?";
    let registry = r"(registry\.terraform\.io/)?poseidon/kubernetes/[a-z/-]+";
    pattern(&format!("^({git}|{registry})$"))
});

pub fn show_in_part(screen: &mut Screen, name: &str, value: &Value) -> Option<Value> {
    let is_whole_file = name == "spec" && screen.path().len() == 1;
    if !is_whole_file {
        return None;
    }

    let mut shown = Map::new();
    for (label, body) in value.as_object()? {
        let step = Step::Name(label.clone());
        let shown_body = screen.below(step, |screen| show_module(screen, label, body));
        shown.insert(label.clone(), shown_body);
    }
    Some(shown.into())
}

fn show_module(screen: &mut Screen, label: &str, body: &Value) -> Value {
    let Some(module) = Module::read(label, body) else {
        return screen.show(body, Some(screen.harmless("OtherModule")));
    };

    let mut arguments = body.as_object().cloned().unwrap_or_default();
    let source = arguments.remove("source").unwrap_or_default();
    let step = Step::Name("source".to_owned());
    let shown_source = screen.below(step, |screen| show_source(screen, &module, &source));

    let mut shown = screen.show_map(&arguments, screen.harmless("Module"));
    shown["source"] = shown_source;
    shown
}

/// A private source can hold a password. Its platform, system and release are still shown.
fn show_source(screen: &mut Screen, module: &Module, source: &Value) -> Value {
    if source
        .as_str()
        .is_some_and(|source| PUBLIC_SOURCE.is_match(source))
    {
        return source.clone();
    }

    let mark = screen.mark(source);
    let mut shown = format!("{mark}//{}/{}/kubernetes", module.platform, module.os);
    if module.is_pool {
        shown += "/workers";
    }
    if let Some(version) = module.version {
        shown += &format!("?ref=v{version}");
    }
    shown.into()
}

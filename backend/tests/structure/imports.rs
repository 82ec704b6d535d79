//! Works out which module of the program uses which, from the text of its source files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::support::sources;

pub const LAYERS: [&str; 6] = ["domain", "collect", "store", "service", "http", "cli"];

static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\s*//.*$").unwrap());
static TESTS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?ms)^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}").unwrap());
static TEST_FILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"#\[cfg\(test\)\]\n(?:pub\S* )?mod (\w+);").unwrap());
static USE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(?:pub\S* )?use ([^;]+);").unwrap());
static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b[a-z_]\w*(?:::\w+)+").unwrap());

/// For each module, such as `domain::costs::query`, the other modules whose items it names.
pub struct Imports(pub BTreeMap<String, BTreeSet<String>>);

impl Imports {
    /// The imports of the whole program, without its unit tests.
    pub fn of_program() -> Self {
        let mut files = Vec::new();
        for layer in LAYERS {
            files.extend(sources(layer));
        }
        Self::of(&files)
    }

    /// Each file is its path within `backend`, and its text.
    pub fn of(files: &[(String, String)]) -> Self {
        let mut code_by_module = BTreeMap::new();
        let mut test_modules = Vec::new();
        for (path, text) in files {
            let module = module_of(path);
            let code = COMMENT.replace_all(text, "");
            for declaration in TEST_FILE.captures_iter(&code) {
                test_modules.push(format!("{module}::{}", &declaration[1]));
            }
            code_by_module.insert(module, TESTS.replace_all(&code, "").into_owned());
        }
        code_by_module
            .retain(|module, _| !test_modules.iter().any(|tests| is_within(module, tests)));

        let modules: BTreeSet<String> = code_by_module.keys().cloned().collect();
        let mut imports = BTreeMap::new();
        for (module, code) in &code_by_module {
            let mut used = BTreeSet::new();
            for path in paths_in(module, code, &modules) {
                used.extend(defining_module(&path, &modules));
            }
            used.remove(module);
            imports.insert(module.clone(), used);
        }
        Self(imports)
    }

    /// Returns the modules of one circle, with the first repeated at the end, if there is a circle.
    pub fn find_circle(&self) -> Option<Vec<&str>> {
        // Whatever imports nothing that is left cannot be on a circle.
        let mut left: BTreeSet<&str> = self.0.keys().map(String::as_str).collect();
        loop {
            let before = left.clone();
            left.retain(|module| self.next_among(module, &before).is_some());
            if left.len() == before.len() {
                break;
            }
        }

        // Each module that is left imports another, so any walk among them comes back on itself.
        let mut walk = vec![*left.first()?];
        loop {
            let next = self.next_among(walk.last()?, &left)?;
            let earlier = walk.iter().position(|module| *module == next);
            walk.push(next);
            if let Some(start) = earlier {
                return Some(walk.split_off(start));
            }
        }
    }

    fn next_among(&self, module: &str, among: &BTreeSet<&str>) -> Option<&str> {
        let mut imported = self.0[module].iter().map(String::as_str);
        imported.find(|other| among.contains(other))
    }
}

/// Whether `module` is `outer` or lies somewhere below it.
pub fn is_within(module: &str, outer: &str) -> bool {
    module == outer || module.starts_with(&format!("{outer}::"))
}

fn module_of(file: &str) -> String {
    let stem = file.trim_end_matches(".rs").trim_end_matches("/mod");
    stem.replace('/', "::")
}

/// Every path that the code of a module names, written from the root of the crate.
fn paths_in(module: &str, code: &str, modules: &BTreeSet<String>) -> Vec<String> {
    let mut paths = Vec::new();
    let mut imported_names = BTreeMap::new();
    for declaration in USE.captures_iter(code) {
        for entry in entries_of("", &declaration[1]) {
            let (written, alias) = entry.split_once(" as ").unwrap_or((&entry, ""));
            let written = written.trim_end_matches("::self");
            let Some(path) = from_root(module, written, modules) else {
                continue;
            };
            let last_name = written.rsplit("::").next().unwrap();
            let name = if alias.is_empty() { last_name } else { alias };
            imported_names.insert(name.to_owned(), path.clone());
            paths.push(path);
        }
    }

    for found in PATH.find_iter(&USE.replace_all(code, "")) {
        let (first, rest) = found.as_str().split_once("::").unwrap();
        match imported_names.get(first) {
            Some(start) => paths.push(format!("{start}::{rest}")),
            None => paths.extend(from_root(module, found.as_str(), modules)),
        }
    }
    paths
}

/// Spells out a tree of imports: `a::{b, c::{d, e}}` gives `a::b`, `a::c::d` and `a::c::e`.
fn entries_of(prefix: &str, tree: &str) -> Vec<String> {
    let tree = tree.trim();
    let Some((start, list)) = tree.split_once('{') else {
        return vec![format!("{prefix}{tree}")];
    };
    let prefix = format!("{prefix}{start}");
    let list = list.strip_suffix('}').unwrap();

    let mut depth = 0;
    let is_outer_comma = |character| {
        match character {
            '{' => depth += 1,
            '}' => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0
    };
    let mut entries = Vec::new();
    for branch in list.split(is_outer_comma) {
        if !branch.trim().is_empty() {
            entries.extend(entries_of(&prefix, branch));
        }
    }
    entries
}

/// Returns `None` for a path into another crate.
fn from_root(module: &str, path: &str, modules: &BTreeSet<String>) -> Option<String> {
    let (first, rest) = path.split_once("::")?;
    match first {
        "crate" => Some(rest.to_owned()),
        "self" => Some(format!("{module}::{rest}")),
        "super" => {
            let (parent, _) = module.rsplit_once("::")?;
            from_root(parent, rest, modules).or(Some(format!("{parent}::{rest}")))
        }
        child if modules.contains(&format!("{module}::{child}")) => {
            Some(format!("{module}::{path}"))
        }
        _ => None,
    }
}

/// The module of the item that a path names. A path to a module names no item yet.
fn defining_module(path: &str, modules: &BTreeSet<String>) -> Option<String> {
    if modules.contains(path) {
        return None;
    }
    let mut rest = path;
    while let Some((start, _)) = rest.rsplit_once("::") {
        if modules.contains(start) {
            return Some(start.to_owned());
        }
        rest = start;
    }
    None
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    let files = [
        ("top/mod.rs", "pub mod a;\nfn f() { a::start() }"),
        (
            "top/a.rs",
            "use crate::top::{\n    b::{self as other, Unused},\n};",
        ),
        ("top/b.rs", "use crate::top;\nfn f() { top::c::go() }"),
        ("top/c.rs", "use super::d::Thing;"),
        (
            "top/d.rs",
            "// use crate::top::a::Start;\nfn f() { crate::top::f() }",
        ),
    ];
    let mut files = files.map(|(path, text)| (path.to_owned(), text.to_owned()));

    let imports = Imports::of(&files);
    let circle = ["top", "top::a", "top::b", "top::c", "top::d", "top"];
    assert_eq!(imports.find_circle().unwrap(), circle);

    // What is left in the last file is only a comment.
    let (_, last_text) = files.last_mut().unwrap();
    *last_text = last_text.replace("crate::top::f()", "");
    assert_eq!(Imports::of(&files).find_circle(), None);
}

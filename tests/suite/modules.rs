//! The rules of the source's layout, which `src/lib.rs` and `docs/architecture.md` state.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use crate::support::*;

/// The code of each file below `src` by its path there, without comments, tests and test helpers.
fn sources() -> BTreeMap<String, String> {
    fn add(path: &Path, files: &mut BTreeMap<String, String>) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        if ["tests", "testing", "fuzzing", "simulation"].contains(&name) {
            return;
        }
        if path.is_dir() {
            for entry in path.read_dir().unwrap() {
                add(&entry.unwrap().path(), files);
            }
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let source = std::fs::read_to_string(path).unwrap();
            let source = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let code: Vec<_> = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            files.insert(path.strip_prefix(source_file("src")).unwrap().display().to_string(), code.join("\n"));
        }
    }
    let mut files = BTreeMap::new();
    add(&source_file("src"), &mut files);
    files
}

fn files_with(pattern: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let files: Vec<_> =
        sources().into_iter().filter(|(_, code)| pattern.is_match(code)).map(|(path, _)| path).collect();
    assert!(!files.is_empty(), "nothing matches {pattern}, so this test is out of date");
    files
}

fn is_in(path: &str, places: &[&str]) -> bool {
    places.iter().any(|place| path.starts_with(place))
}

#[test]
fn each_module_uses_only_those_above_it() {
    let map = std::fs::read_to_string(source_file("src/lib.rs")).unwrap();
    let rows = map.lines().filter_map(|line| line.strip_prefix("//! | `")?.split_once("` |"));
    let order: Vec<_> = rows.flat_map(|(names, _)| names.split("`, `")).collect();
    let rank = |module: &str| order.iter().position(|name| *name == module).expect(module);
    let import = Regex::new(r"crate::([a-z]+)").unwrap();
    for (path, code) in sources().iter().filter(|(path, _)| !is_in(path, &["lib.rs", "main.rs"])) {
        let module = path.split(['/', '.']).next().unwrap();
        for used in import.captures_iter(code) {
            assert!(rank(&used[1]) <= rank(module), "{path} uses {}", &used[0]);
        }
    }
}

#[test]
fn only_query_reads_the_store_for_a_handler() {
    // `Journal::edit` lends out a transaction, which can read too.
    for path in files_with(r"\b(Reader|Snapshot|Transaction|Feed|Core|dyn Store)\b|\.(reader|feed)\b|\.edit\(") {
        assert!(!is_in(&path, &["http/", "ui/"]), "{path} must read through `query`");
    }
}

#[test]
fn only_the_redactor_turns_drafts_into_reports() {
    assert_eq!(files_with(r"\.seal\(\)"), ["redact/mod.rs"]);
}

#[test]
fn only_access_gives_out_grants() {
    for path in files_with(r"\bGrants::|\bPrincipal \{") {
        assert!(!is_in(&path, &["http/", "ui/"]), "{path} must take the grants of its principal");
    }
}

#[test]
fn only_the_list_of_sources_and_salt_api_name_salts_types() {
    for path in files_with(r"\bsalt::|\bsource::(salt\b|\{[^}]*\bsalt\b)") {
        assert!(is_in(&path, &["source/salt/", "source/list.rs", "http/salt_api/"]), "{path} names Salt's types");
    }
}

#[test]
fn the_files_of_a_folder_do_not_import_each_other_in_a_circle() {
    let import = Regex::new(r"use super::([^;]*);").unwrap();
    let module = Regex::new(r"(?:^|[{,]\s*)([a-z_]+)").unwrap();
    let files = sources();
    let mut imports = BTreeMap::<&str, BTreeSet<String>>::new();
    for (path, code) in files.iter().filter(|(path, _)| !path.ends_with("/mod.rs")) {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let names = import.captures_iter(code).flat_map(|list| module.captures_iter(list.get(1).unwrap().as_str()));
        imports.insert(path, names.map(|name| format!("{folder}/{}.rs", &name[1])).collect());
    }
    assert!(imports["http/routes.rs"].contains("http/openapi.rs"));
    // Takes away the files that import none of those that are left. A circle cannot be taken away.
    while let Some((&leaf, _)) = imports.iter().find(|(_, used)| !used.iter().any(|one| imports.contains_key(&**one))) {
        imports.remove(leaf);
    }
    assert_eq!(imports, BTreeMap::new());
}

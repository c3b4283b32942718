//! The table in `lib.rs` says which way dependencies point.

use std::collections::BTreeSet;

use crate::support::*;

#[test]
fn each_module_uses_only_those_above_it() {
    fn uses(path: &std::path::Path) -> BTreeSet<String> {
        match path.read_dir() {
            _ if path.ends_with("tests.rs") => BTreeSet::new(),
            Ok(dir) => dir.flat_map(|entry| uses(&entry.unwrap().path())).collect(),
            Err(_) => {
                let source = std::fs::read_to_string(path).unwrap();
                let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
                let paths = code.flat_map(|line| line.split("crate::").skip(1));
                paths.map(|rest| rest.chars().take_while(char::is_ascii_lowercase).collect()).collect()
            }
        }
    }
    let map = std::fs::read_to_string(source_file("src/lib.rs")).unwrap();
    let rows = map.lines().filter_map(|line| line.strip_prefix("//! | `")?.split_once("` |"));
    let order: Vec<_> = rows.flat_map(|(names, _)| names.split("`, `")).collect();
    assert!(order.len() > 10);
    for (index, module) in order.iter().enumerate() {
        let path = source_file("src").join(module);
        let used = uses(&if path.is_dir() { path } else { path.with_extension("rs") });
        assert_eq!(order[index + 1..].iter().find(|later| used.contains(**later)), None, "in {module}");
    }
}

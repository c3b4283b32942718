//! What a release promises to keep: the stores that it wrote, its wire format, and its command line.
//!
//! A snapshot may gain lines. One that loses or changes a line breaks someone's program. `INSTA_UPDATE=always` rewrites them.

mod sample;
mod stores;
mod wire;

use crate::support::*;

#[tokio::test]
async fn the_command_line_is_as_released() {
    let (mut all, mut commands) = (String::new(), vec![Vec::<String>::new()]);
    while let Some(command) = commands.pop() {
        let (code, help, _) = outcome(jobtide(&[]).args(&command).arg("-h")).await;
        assert_eq!(code, 0);
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let names: Vec<_> = names.filter(|name| !["", "help"].contains(name)).collect();
        commands.extend(names.iter().rev().map(|&name| [command.clone(), vec![name.into()]].concat()));
        all += &format!("$ jobtide {}\n{help}\n", [command, vec!["-h".into()]].concat().join(" "));
    }
    insta::assert_snapshot!("help", all);
}

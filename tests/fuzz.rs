//! libFuzzer's way into the parser that `PARSER` names. `scripts/fuzz` builds and runs it.
#![no_main]

use std::sync::LazyLock;

use jobtide::fuzzing::{PARSERS, Parser, WORDS};

static CHOSEN: LazyLock<&Parser> = LazyLock::new(|| {
    let (name, names) = (std::env::var("PARSER").unwrap(), Vec::from_iter(PARSERS.iter().map(|parser| parser.name)));
    PARSERS.iter().find(|parser| parser.name == name).unwrap_or_else(|| panic!("the parsers are {names:?}"))
});

/// Into the working directory, where libFuzzer is told to look.
fn write_samples_and_words() {
    for (index, sample) in (CHOSEN.samples)().iter().enumerate() {
        std::fs::write(format!("corpus/sample-{index}"), sample).unwrap();
    }
    let quoted =
        |word: &&str| format!("\"{}\"\n", word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>());
    std::fs::write("words", WORDS.iter().map(quoted).collect::<String>()).unwrap();
}

libfuzzer_sys::fuzz_target!(init: write_samples_and_words(), |bytes: &[u8]| {
    (CHOSEN.check)(bytes);
});

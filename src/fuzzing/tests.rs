use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;

use super::*;
use crate::input::glob::Globs;
use crate::job::testing::seeded;

/// Where, how many bytes to take out, and what to put in their place.
fn any_damage() -> impl Strategy<Value = (Index, usize, Vec<u8>)> {
    let insert = prop_oneof![select(WORDS).prop_map(Vec::from), prop::collection::vec(any::<u8>(), 0..3)];
    (any::<Index>(), 0..4usize, insert, any::<bool>())
        // Keeping the length leaves Salt's framing whole, so that the damage reaches what is inside.
        .prop_map(|(at, cut, insert, is_in_place)| (at, if is_in_place { insert.len() } else { cut }, insert))
}

#[test]
fn every_sample_is_taken_and_no_damage_to_one_breaks_its_parser() {
    for Parser { name, check, samples } in PARSERS {
        let samples = samples();
        assert!(samples.len() > 1 && samples.iter().all(|sample| check(sample)), "{name}");
        let inputs = (0..samples.len(), prop::collection::vec(any_damage(), 1..4));
        let searched = TestRunner::new(seeded(300)).run(&inputs, |(index, damages)| {
            let mut bytes = samples[index].clone();
            for (at, cut, insert) in damages {
                let at = at.index(bytes.len() + 1);
                bytes.splice(at..bytes.len().min(at + cut), insert);
            }
            check(&bytes);
            Ok(())
        });
        searched.unwrap_or_else(|fault| panic!("{name}: {fault}"));
    }
}

/// The plain reading of `*` and `?`.
fn is_match(glob: &[char], value: &[char]) -> bool {
    match (glob, value) {
        ([], _) => value.is_empty(),
        (['*', rest @ ..], _) => (0..=value.len()).any(|from| is_match(rest, &value[from..])),
        ([first, rest @ ..], [next, others @ ..]) => ['?', *next].contains(first) && is_match(rest, others),
        (_, []) => false,
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_filter_matches_if_any_of_its_globs_does(globs in prop::collection::vec("[aé.(*?]{1,4}", 1..3), value in "[aé.(\n]{0,4}") {
        let chars = |text: &str| Vec::from_iter(text.chars());
        let expected = globs.iter().any(|glob| is_match(&chars(glob), &chars(&value)));
        prop_assert_eq!(globs.join(",").parse::<Globs>().unwrap().matches(&value), expected);
    }
}

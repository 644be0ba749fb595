use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::render::{
    glob::{self, End},
    substitute::{Error, MAX_NESTING, MAX_WORK, Problem, Substitution},
};

fn expand(text: &str, value: &str) -> Result<String, Error> {
    Substitution::new(&variables(&[("V", value), ("W", "w"), ("EMPTY", "")])).expand(text)
}

#[test]
fn every_form_gives_what_clusterctl_gives() {
    for (text, value, expected) in [
        ("a${V}b${ V }${V }", "1", "a1b11"),
        ("${V}", "${W}$$", "${W}$$"),
        ("${V:=d}${V=d}${V:-d}${V:?d}${V:+d}", "", "ddddd"),
        ("${V:=d}${V=d}${V:-d}${V:?d}${V:+d}", "1", "11111"),
        (r#"${v:=""} ${U:=:8443} ${U:=a${W}b${U:=c}} ${U:=$$\/}"#, "1", r#""" :8443 awbc $$\/"#),
        ("${V/a/x} ${V//a/x} ${V/#a/x} ${V/%a/x}", "abaca", "xbaca xbxcx xbaca abacx"),
        ("${V/#b/x} ${V/%b/x} ${V//a/} ${V/#a/} ${V/*/x}", "aba", "aba aba b aba aba"),
        (r"${V//\//\\} ${V/a/${W}}", "a/b", r"a\b w/b"),
        ("${V/#arn/x/y: arn}", "arn:1", "x/y: arn:1"),
        ("${U/#arn/x/y: arn}", "", ""),
        ("${V#*/} ${V##*/} ${V%/*} ${V%%/*}", "a/b/c", "b/c c a/b a"),
        (r"${V#?} ${V%[0-9]} ${V##*[^0-9]} ${V#\?} ${V#[} ${V#*}", "é12", "12 é1 12 é12 é12 12"),
        ("${V:1} ${V:1:2} ${V:9}|${V:2:9} ${V:x} ${V:${U:=-1}} ${#V}", "abcd", "bcd bc |cd abcd d 4"),
        ("${V:2} ${#V}", "éa", "a 3"),
        ("${V^} ${V^^}", "éaß", "Éaß ÉAß"),
        ("${V,} ${V,,} ${EMPTY^}", "ÉA", "éA éa "),
        (r"$$ $${V} $$${V} $V $(V) \/ \\ } $", "1", r"$ ${V} $1 $V $(V) \/ \\ } $"),
    ] {
        assert_eq!(expand(text, value).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn a_bad_substitution_is_refused_with_its_line() {
    let nested = |depth| format!("{}{}", "${U:=".repeat(depth), "}".repeat(depth));
    assert!(expand(&nested(MAX_NESTING), "").is_ok());
    for (text, problem) in [
        ("${V-d}", Problem::Malformed),
        ("${}", Problem::Malformed),
        ("${ V:=d}", Problem::Malformed),
        ("${V/a} /b}", Problem::Malformed),
        ("${V#}", Problem::Malformed),
        ("${V", Problem::Unclosed),
        ("${V:=a\nb", Problem::Unclosed),
        ("${V:1}", Problem::SplitCharacter),
        ("${V:0:1}", Problem::SplitCharacter),
        ("${V:0:-1}", Problem::NegativeLength),
        (&nested(MAX_NESTING + 1), Problem::TooDeep),
        (&nested(100_000), Problem::TooDeep),
    ] {
        assert_eq!(expand(&format!("a\n{text}"), "é"), Err(Error { line: 2, problem }), "{text:.20}");
    }
}

#[test]
fn what_would_multiply_a_value_is_refused_before_it_is_built() {
    let value = "a".repeat(1 << 16);
    for text in ["${V}".repeat(300), "${V:0:1}".repeat(300), "${V//a/${V}}".into(), "${V##${V}}".into()] {
        assert_eq!(expand(&text, &value).unwrap_err().problem, Problem::TooCostly, "{text:.20}");
    }
    // A matcher that backtracks would never finish this.
    assert_eq!(expand(&format!("${{V##{}b}}", "*a".repeat(40)), &value[..200]).unwrap(), value[..200]);
}

#[test]
fn the_first_outer_use_decides_whether_a_variable_is_required() {
    let components =
        r#"${Z} ${B:=} ${C:=1} ${C} ${D} ${D:=1} ${E:=${F}} ${G:=""} ${H/#a/b} ${#I} ${J^} ${SET}"#;
    let fault = parse(components, "${A} ${C} ${F:=1}", &variables(&[("SET", "")])).unwrap_err();
    assert_eq!(fault.reason, "ComponentsFetchError");
    assert!(fault.message.contains("value: A, B, D, I, J, Z;"), "{fault:?}");
}

#[test]
fn broken_or_empty_text_is_refused_and_its_source_named() {
    let good = object("v1", "ConfigMap", "a", "");
    let message =
        |components, additional| parse(components, additional, &Variables::new()).unwrap_err().message;
    assert!(message(&good, "a: b\nc: [").contains("the additional manifests"));
    assert!(message("a: [", &good).contains("the release's components"));
    assert!(message("# nothing\n", &good).contains("no object"));
}

#[test]
fn no_fault_quotes_a_value() {
    let secret = "hunter2";
    let hook = "apiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\n\
        metadata: {name: '${V}', annotations: {cert-manager.io/inject-ca-from: '${V}'}}\nwebhooks: [clientConfig: {}]";
    let named = |api_version, kind| object(api_version, kind, "'${V}'", "");
    for (spec, documents) in [
        (json!({}), vec!["a: [${V}".to_owned()]),
        (json!({}), vec!["a: *${V}".to_owned()]),
        (json!({}), vec!["a: !!int ${V}".to_owned()]),
        (json!({}), vec![r#"{"a": ${V}}"#.to_owned()]),
        (json!({}), vec![hook.to_owned()]),
        (json!({}), vec![named("v1", "Namespace"); 2]),
        (json!({}), vec![named("cert-manager.io/v1", "Certificate")]),
        (json!({"manager": {}}), vec![named("apps/v1", "Deployment")]),
        (json!({"deployment": {"containers": [{"name": "c"}]}}), vec![named("apps/v1", "Deployment")]),
        (
            json!({"patches": [{"patch": "[{op: test, path: /kind, value: a}]"}]}),
            vec![named("${V}/v1", "${V}")],
        ),
    ] {
        let case = Case { variables: variables(&[("V", secret)]), ..Case::new(spec) };
        let fault = case.render(&documents.iter().map(String::as_str).collect::<Vec<_>>()).err().unwrap();
        assert!(!fault.message.contains(secret), "{fault:?}");
    }
}

/// Slow, and plainly right.
fn fits(pattern: &[char], text: &[char]) -> bool {
    match pattern {
        [] => text.is_empty(),
        ['*', rest @ ..] => (0..=text.len()).any(|skipped| fits(rest, &text[skipped..])),
        [c, rest @ ..] => text.first().is_some_and(|first| c == first || *c == '?') && fits(rest, &text[1..]),
    }
}

fn any_text() -> impl Strategy<Value = String> {
    const PIECES: [&str; 24] = [
        "${V",
        "${V",
        "${U",
        "${",
        "}",
        "}",
        "}",
        "$",
        ":",
        ":=",
        "/",
        "#",
        "%",
        "^",
        ",",
        "\\",
        "*",
        "[",
        "]",
        "-",
        "1",
        "é",
        " ",
        "9223372036854775807",
    ];
    prop::collection::vec(prop::sample::select(&PIECES[..]), 0..10).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_a_bounded_result_or_an_error(text in any_text(), value in any_text()) {
        for text in [format!("${{V{text}}}"), text] {
            match expand(&text, &value) {
                Ok(expanded) => prop_assert!(expanded.len() <= text.len() + MAX_WORK),
                Err(error) => prop_assert_eq!(error.line, 1),
            }
        }
    }

    #[test]
    fn escaped_text_and_values_come_through_unchanged(text in any_text(), value in any_text()) {
        let escaped = text.replace('$', "$$");
        prop_assert_eq!(expand(&format!("{escaped}${{V}}{escaped}"), &value), Ok(format!("{text}{value}{text}")));
    }

    #[test]
    fn a_value_is_cut_only_between_characters(value in "[aé€😀]{0,4}", at in 0..18_usize) {
        let rejoined = expand(&format!("${{V:0:{at}}}${{V:{at}}}"), &value).map_err(|error| error.problem);
        let is_whole = value.is_char_boundary(at.min(value.len()));
        prop_assert_eq!(rejoined, if is_whole { Ok(value) } else { Err(Problem::SplitCharacter) });
    }

    #[test]
    fn trimming_agrees_with_trying_every_length(text in "[aé/]{0,6}", pattern in "[aé/*?]{1,4}", longest: bool) {
        let (chars, tokens): (Vec<_>, Vec<_>) = (text.chars().collect(), pattern.chars().collect());
        for end in [End::Start, End::Finish] {
            let cut = |n| match end {
                End::Start => chars.split_at(n),
                End::Finish => (&chars[chars.len() - n..], &chars[..chars.len() - n]),
            };
            let mut cuts = (1..=chars.len()).map(cut).filter(|(gone, _)| fits(&tokens, gone));
            let kept = if longest { cuts.next_back() } else { cuts.next() }.map_or(&chars[..], |(_, kept)| kept);
            prop_assert_eq!(glob::trim(&text, &pattern, end, longest), String::from_iter(kept));
        }
    }
}

//! Harnesses for `fuzz/`.

use fleetwright_apply::json;
use fleetwright_runtime::fuzzing::{Harness, parts, utf8};
use serde_json::Value;

use super::{path::Path, record, spec::fits};

pub(crate) const HARNESSES: &[Harness] = &[PATHS, WILDCARDS, RECORDS];

const PATHS: Harness = Harness {
    name: "work-paths",
    seeds: &[
        br#"$.a[?(@.name=="n")]['b\.c'][-1]@@{"a":[{"name":"n","b.c":[1,2]}],"z":1}@@{"a":[{"name":"n"}]}"#,
        br#".a | .[] | select(.n >= 1.5).*@@{"a":[{"n":2}]}@@{"a":[{"n":3}]}"#,
        br#"/a~1b/0@@{"a/b":[1]}@@null"#,
    ],
    check: |input| {
        let [text, manifest, live] = parts(input)?;
        let path = if text.starts_with('/') { Path::pointer(text) } else { Path::parse(text) }.ok()?;
        let (manifest, live): (Value, Value) = (json::from_str(manifest).ok()?, json::from_str(live).ok()?);
        let selected = path.select(&manifest);
        if let Some(found) = manifest.pointer(text).filter(|found| !found.is_null()) {
            assert_eq!(selected, [found]);
        }
        // Only this keeps feedback out of a Secret's data.
        if path.starts_with(&["a"]) {
            assert_eq!(selected, path.select(&Value::from_iter([("a", manifest["a"].clone())])));
        }
        let [mut kept, mut removed] = [manifest.clone(), manifest.clone()];
        path.keep_live(&mut kept, &live);
        path.remove(&mut removed);
        assert_eq!(removed == manifest, selected.is_empty());
        assert!(kept == manifest || !selected.is_empty());
        selected.first().map(drop)
    },
};

const WILDCARDS: Harness = Harness {
    name: "work-wildcards",
    seeds: &[b"a*b**c@@aabbcc"],
    check: |input| {
        let [pattern, name] = parts(input)?;
        // `ends[n]`: the pattern so far can match the first n bytes.
        let mut ends: Vec<_> = (0..=name.len()).map(|n| n == 0).collect();
        for wanted in pattern.bytes() {
            let first = ends.iter().position(|end| *end).unwrap_or(usize::MAX);
            let step = |n: usize| match wanted {
                b'*' => n >= first,
                _ => n > 0 && ends[n - 1] && name.as_bytes()[n - 1] == wanted,
            };
            ends = (0..=name.len()).map(step).collect();
        }
        assert_eq!(fits(pattern, name), ends[name.len()]);
        ends[name.len()].then_some(())
    },
};

const RECORDS: Harness = Harness {
    name: "work-records",
    seeds: &[br#"{"version":1,"objects":[{"apiVersion":"v1","kind":"A","labels":["a"],"name":"n"}]}"#],
    check: |input| {
        let written = record::write(record::read(utf8(input)?).ok()?);
        assert_eq!(record::read(&written).map(record::write).as_ref(), Ok(&written));
        Some(())
    },
};

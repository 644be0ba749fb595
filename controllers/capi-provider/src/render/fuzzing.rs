//! Harnesses for `fuzz/`.

use fleetwright_runtime::fuzzing::{Harness, parts};

use super::{
    Images,
    glob::{self, End},
    images::Reference,
    substitute::{MAX_WORK, Substitution},
};

pub(crate) const HARNESSES: &[Harness] = &[VARIABLES, GLOBS, IMAGES];

const VARIABLES: Harness = Harness {
    name: "provider-variables",
    seeds: &[b"$$ ${A:=x${B}} ${#A} ${A:1:2} ${A//a/\\/${A^^}} ${A%%[a-c]*} ${ A }\n${A,}@@aab\xc3\xa9"],
    check: |input| {
        let [text, value] = parts(input)?;
        let variables = [("A".to_owned(), value.to_owned())].into();
        let expand = |text: &str| Substitution::new(&variables).expand(text);
        assert_eq!(expand(&text.replace('$', "$$")).as_deref(), Ok(text));
        assert_eq!(expand("${A}").as_deref(), Ok(value));
        let expanded = expand(text).inspect_err(|error| assert!(error.line <= text.lines().count()));
        assert!(expanded.ok()?.len() <= text.len() + MAX_WORK);
        Some(())
    },
};

const GLOBS: Harness = Harness {
    name: "provider-globs",
    seeds: &[b"*[^a-c]?\\*@@abxy*xy*", b"ab@@abab"],
    check: |input| {
        let [pattern, text] = parts(input)?;
        let [least, most] = [false, true].map(|longest| glob::trim(text, pattern, End::Start, longest));
        assert!(text.ends_with(least) && least.ends_with(most));
        assert_eq!(least == text, most == text);
        // Whether all of it matches cannot depend on the end.
        assert_eq!(most.is_empty(), glob::trim(text, pattern, End::Finish, true).is_empty());
        if !pattern.contains(['*', '?', '[', '\\']) {
            assert_eq!(most, text.strip_prefix(pattern).unwrap_or(text));
        }
        (most != text).then_some(())
    },
};

const IMAGES: Harness = Harness {
    name: "provider-images",
    seeds: &[b"r.example:5000/team/a:v1@sha256:00@@mirror.example/"],
    check: |input| {
        let [image, registry] = parts(input)?;
        let reference = Reference::parse(image)?;
        assert_eq!(reference.redirected(&Images::default(), "a").as_deref(), Ok(image));
        let images = Images { registry: Some(registry.to_owned()), ..Images::default() };
        let moved = reference.redirected(&images, "a").ok()?;
        assert!(moved.starts_with(registry.trim_end_matches('/')));
        assert!(moved.ends_with(&image[image.find('/')?..]));
        Some(())
    },
};

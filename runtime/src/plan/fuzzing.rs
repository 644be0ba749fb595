//! Harnesses for `fuzz/`.

use serde_json::json;

use super::{address::Address, selector};
use crate::{
    client::Query,
    fuzzing::{Harness, utf8},
};

pub(crate) const ADDRESSES: Harness = Harness {
    name: "plan-addresses",
    seeds: &[b"/api/v1/namespaces/n/secrets/a%3Ab", b"/apis/apps/v1/deployments/a/status"],
    check: |input| {
        let path = utf8(input)?;
        let address = Address::parse(path)?;
        assert!(path.starts_with(&address.object) && address.object.starts_with(&address.collection));
        if !address.name.is_empty() {
            assert_eq!(Address::parse(&address.object).map(|object| object.id()), Some(address.id()));
        }
        Some(())
    },
};

pub(crate) const FIELD_SELECTORS: Harness = Harness {
    name: "field-selectors",
    seeds: &[br"metadata.name!=a\,b,type=="],
    check: |input| {
        let text = utf8(input)?;
        let object = json!({"metadata": {"name": text}});
        // Also as a name, which has to be escaped. None has space around it, or starts like an operator.
        if text.trim() == text && !text.starts_with('=') {
            assert!(selector::matches(&Query::all().named(text), &object));
        }
        selector::matches(&Query::all().fields(text), &object).then_some(())
    },
};

//! Reads the hub once, by lists alone.

use std::{cell::RefCell, pin::pin, time::Duration};

use fleetwright_runtime::client::{ApiError, Rest};
use futures::future::join_all;

use crate::{
    judge::judge,
    source::{Listing, Listings, Scope, Source},
};

pub(crate) async fn read(rest: &Rest, scope: &Scope, patience: Duration) -> Listings {
    let mut listings = Listings::default();
    loop {
        let mut sources = scope.sources(&listings);
        sources.retain(|source| !listings.0.contains_key(source));
        if sources.is_empty() {
            return listings;
        }
        let read = join_all(sources.iter().map(|source| list(rest, source, patience))).await;
        listings.0.extend(sources.into_iter().zip(read));
    }
}

/// A long list may take any time, as long as its pages keep coming.
async fn list(rest: &Rest, source: &Source, patience: Duration) -> Listing {
    let (resource, query, items) = (source.kind.resource(), source.query(), RefCell::new(Vec::new()));
    let mut pages = pin!(rest.list(&resource, &source.namespace, &query, |object| {
        items.borrow_mut().push(judge(source.kind, &object));
        Ok(())
    }));
    let result = loop {
        let before = items.borrow().len();
        match tokio::time::timeout(patience, &mut pages).await {
            Ok(result) => break result,
            Err(_) if items.borrow().len() == before => break Err(ApiError::Timeout),
            Err(_) => {}
        }
    };
    Listing { items: items.take(), outcome: result.into() }
}

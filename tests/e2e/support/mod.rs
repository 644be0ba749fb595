//! What the end-to-end tests share. A test usually begins with [`Site::start`].

mod audited;
mod bundle;
mod clusters;
mod conditions;
mod gardener;
mod interceptor;
mod live;
mod manifests;
mod names;
mod plan;
pub mod release;
mod site;

pub use audited::*;
pub use bundle::*;
pub use clusters::*;
pub use conditions::*;
pub use gardener::*;
pub use interceptor::*;
pub use live::*;
pub use manifests::*;
pub use names::*;
pub use plan::*;
pub use site::*;

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

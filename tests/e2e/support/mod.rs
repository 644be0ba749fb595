//! What the end-to-end tests share. A test usually begins with [`Site::start`].

mod bundle;
mod clusters;
mod interceptor;
mod live;
mod manifests;
mod names;
pub mod release;
mod site;

pub use bundle::*;
pub use clusters::*;
pub use live::*;
pub use manifests::*;
pub use names::*;
pub use site::*;

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

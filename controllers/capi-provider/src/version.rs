//! Versions, as tags and labels spell them.

use semver::Version;

/// With or without its `v`.
pub(crate) fn parse(tag: &str) -> Option<Version> {
    tag.strip_prefix('v').unwrap_or(tag).parse().ok()
}

/// Sorts the best last: any stable version is better than any pre-release.
pub(crate) fn rank(version: &Version) -> (bool, Version) {
    (version.pre.is_empty(), version.clone())
}

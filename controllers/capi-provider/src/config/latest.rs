//! Compares a provider's version with the one in its ClusterctlConfig URL. Pure.

use fleetwright_apply::json::text;
use fleetwright_runtime::verdict::Verdict;

use crate::{flags::Mode, provider::Provider, version::parse};

const CONDITION: &str = "CheckLatestVersionTime";

/// The version to have, if there is one, and the condition. A pin never lowers a version.
pub(super) fn check(provider: &Provider, url: Option<&str>, mode: Mode) -> (Option<String>, Verdict) {
    let [written, installed] = [&provider.spec()["version"], &provider.status()["installedVersion"]]
        .map(|version| version.as_str().filter(|version| !version.is_empty()));
    // Older Turtles left the version unset, and taking over from it must upgrade nothing.
    let current = written.or(installed.filter(|_| mode == Mode::Install));
    let answer = |version: Option<&str>, status, reason, message: &str| {
        (version.map(str::to_owned), Verdict::new(CONDITION, status, reason, message))
    };
    let unknown = |message| answer(current, "Unknown", "ProviderUnknown", message);
    let up_to_date =
        |version| answer(version, "True", "LatestVersionSet", "ClusterctlConfig pins no newer version");

    let Some(url) = url else { return unknown("ClusterctlConfig has no entry for this provider") };
    let segment = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').nth(1)).unwrap_or_default();
    if segment == "latest" {
        return up_to_date(current);
    }
    let Some(pin) = parse(segment) else {
        return unknown("This provider's URL in ClusterctlConfig has no version before the file's name");
    };
    if current.is_some_and(|version| parse(version).is_none()) {
        return unknown("This provider's version is not a semantic one");
    }
    let compared =
        |version: Option<&str>| version.and_then(parse).map(|version| version.cmp_precedence(&pin));
    let is_automatic = provider.spec()["enableAutomaticUpdate"] == true
        || (mode == Mode::Mirror && text(&provider.spec()["version"]).is_empty());
    if compared(current).is_some_and(|order| order.is_ge()) {
        up_to_date(current)
    } else if !is_automatic {
        let message = format!("Provider version update available. Current latest is v{pin}");
        answer(current, "False", "UpdateAvailable", &message)
    } else if compared(installed).is_some_and(|order| order.is_gt()) {
        up_to_date(installed)
    } else {
        answer(
            Some(&format!("v{pin}")),
            "True",
            "VersionUpdated",
            &format!("Updated to latest v{pin} version"),
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        config::example,
        flags::Mode::{Install, Mirror},
    };

    #[test]
    fn a_version_rises_to_the_pin_only_when_asked_and_never_falls() {
        for (mode, pin, written, installed, is_automatic, expected, reason) in [
            (Install, "", "v1.9.0", "", true, "v1.9.0", "ProviderUnknown"),
            (Install, "", "", "", true, "", "ProviderUnknown"),
            (Install, "", "", "v1.5.0", false, "v1.5.0", "ProviderUnknown"),
            (Install, "main", "v1.9.0", "", true, "v1.9.0", "ProviderUnknown"),
            (Install, "v2.0.0", "v01.0.0", "", true, "v01.0.0", "ProviderUnknown"),
            (Install, "latest", "v1.9.0", "", true, "v1.9.0", "LatestVersionSet"),
            (Install, "latest", "", "", true, "", "LatestVersionSet"),
            (Install, "v2.0.0", "v1.9.0", "", false, "v1.9.0", "UpdateAvailable"),
            (Install, "v2.0.0", "v1.9.0", "", true, "v2.0.0", "VersionUpdated"),
            (Install, "2.0.0", "v2.0.0-rc.1", "", true, "v2.0.0", "VersionUpdated"),
            (Install, "v2.0.0+b", "v2.0.0+a", "", true, "v2.0.0+a", "LatestVersionSet"),
            (Install, "v2.9.0", "v2.10.0", "", true, "v2.10.0", "LatestVersionSet"),
            (Install, "v2.0.0", "v2.1.0", "", false, "v2.1.0", "LatestVersionSet"),
            (Install, "v2.0.0", "", "", false, "", "UpdateAvailable"),
            (Install, "v2.0.0", "", "", true, "v2.0.0", "VersionUpdated"),
            (Mirror, "", "", "v1.5.0", false, "", "ProviderUnknown"),
            (Mirror, "v2.0.0", "", "v1.5.0", false, "v2.0.0", "VersionUpdated"),
            (Mirror, "v2.0.0", "", "v2.1.0", false, "v2.1.0", "LatestVersionSet"),
            (Mirror, "v2.0.0", "v1.9.0", "", false, "v1.9.0", "UpdateAvailable"),
        ] {
            let mut provider =
                example("p", json!({"version": written, "enableAutomaticUpdate": is_automatic}));
            provider.object["status"] = json!({"installedVersion": installed});
            let url = Some(format!("https://example.com/releases/{pin}/c.yaml?from=a/b"))
                .filter(|_| !pin.is_empty());
            let (version, verdict) = check(&provider, url.as_deref(), mode);
            assert_eq!(
                (version.unwrap_or_default().as_str(), verdict.reason),
                (expected, reason),
                "{pin} {written}"
            );
        }
    }
}

//! Where a release is downloaded from.

use semver::Version;

use super::{
    failure,
    files::{Files, MAX_COMPONENTS_BYTES, MAX_METADATA_BYTES},
    github::{GitHub, Repository},
    invalid, metadata,
    oci::Artifact,
    url::{Url, decode, encode},
    version,
    web::{Credential, Request, Session},
};
use crate::{config::Variables, provider::Fault};

pub(super) enum Source {
    GitHub(Repository),
    /// GitLab's generic packages are such folders too.
    Folders(Folders),
    Oci(Artifact),
}

/// `<base>/<version>/<file>`.
pub(super) struct Folders {
    base: Url,
    /// Percent-encoded.
    file: String,
    version: Option<Version>,
    /// What comes before a version's number.
    prefix: &'static str,
    login: Option<Credential>,
}

/// What a download gives, unchecked.
pub(super) struct Download {
    pub(super) version: Version,
    pub(super) metadata: Vec<u8>,
    pub(super) components: Vec<u8>,
}

impl Source {
    /// `text` is taken as it is: no variable in it is expanded. No fault quotes it.
    pub(super) fn of_url(text: &str) -> Result<Self, Fault> {
        let (url, login) = Url::parse_with_login(text)
            .ok_or_else(|| invalid("the release's URL is not a valid https:// or http:// URL"))?;
        let segments: Vec<&str> = url.path.split('/').skip(1).collect();
        let unusable = |form: &str| invalid(format!("the release's URL {url} must have the form {form}"));
        let version_in = |segment: &str| match String::from_utf8_lossy(&decode(segment)).as_ref() {
            "latest" => Some(None),
            tag => version::parse(tag).map(Some),
        };
        if let ("github.com", [owner, name, "releases", rest @ ..]) =
            (url.origin.host.as_str(), &segments[..])
        {
            let unusable =
                || unusable("https://github.com/OWNER/REPOSITORY/releases/<version or latest>/FILE");
            let (&["download", tag, file] | &[tag @ "latest", "download", file] | &[tag, file]) = rest else {
                return Err(unusable());
            };
            let version = version_in(tag).filter(|_| !file.is_empty()).ok_or_else(unusable)?;
            let file = String::from_utf8_lossy(&decode(file)).into_owned();
            return Ok(Self::GitHub(Repository { path: format!("{owner}/{name}"), file, version }));
        }
        let unusable = || unusable("BASE/<version>/FILE, with a version such as v1.2.3");
        let [base @ .., tag, file] = &segments[..] else { return Err(unusable()) };
        let version = version_in(tag).filter(|_| !file.is_empty()).ok_or_else(unusable)?;
        Ok(Self::Folders(Folders {
            base: Url { path: format!("/{}", base.join("/")), ..url.clone() },
            file: (*file).to_owned(),
            prefix: if version.is_none() || tag.starts_with('v') { "v" } else { "" },
            version,
            login: login.map(|login| Credential::basic(&url, &login)),
        }))
    }

    /// The one that its address names.
    pub(super) fn version(&self) -> Option<Version> {
        match self {
            Self::GitHub(repository) => repository.version.clone(),
            Self::Folders(folders) => folders.version.clone(),
            Self::Oci(artifact) => artifact.version(),
        }
    }

    /// Equal for two sources that give the same files for any one version. Not for messages.
    pub(super) fn identity(&self) -> String {
        match self {
            Self::GitHub(Repository { path, file, .. }) => format!("github {path} {file}"),
            Self::Folders(Folders { base, file, prefix, .. }) => {
                format!("url {} {prefix} {file}", base.expose())
            }
            Self::Oci(artifact) => artifact.identity(),
        }
    }

    /// Blocks. Without a version, the newest.
    pub(super) fn download(
        &self,
        session: &Session<'_>,
        github: &GitHub,
        variables: &Variables,
        version: Option<Version>,
    ) -> Result<(Version, Files), Fault> {
        let Download { version, metadata, components } = match self {
            Self::GitHub(repository) => github.download(session, repository, variables, version)?,
            Self::Folders(folders) => folders.download(session, variables, version)?,
            Self::Oci(artifact) => artifact.download(session, variables, version)?,
        };
        let files = Files::new(metadata, components)
            .map_err(|cause| failure(format!("cannot use the download of v{version}: {cause}")))?;
        Ok((version, files))
    }
}

impl Folders {
    fn is_gitlab(&self) -> bool {
        let segments: Vec<&str> = self.base.path.split('/').collect();
        ["gitlab.", "gitlab-"].iter().any(|start| self.base.origin.host.starts_with(start))
            && matches!(segments[..], ["", "api", "v4", "projects", _, "packages", "generic", _])
    }

    fn download(
        &self,
        session: &Session<'_>,
        variables: &Variables,
        version: Option<Version>,
    ) -> Result<Download, Fault> {
        let version = version.ok_or_else(|| {
            invalid(format!("the versions under {} cannot be listed; set spec.version", self.base))
        })?;
        let (token, credentials) = if self.is_gitlab() {
            (secret(variables, "gitlab-access-token"), "gitlab-access-token in the config Secret")
        } else {
            (None, "the user and password in the URL")
        };
        let credential = token.map(|token| Credential::bearer(&self.base, token)).or(self.login.clone());
        let folder = self.base.child(&encode(&format!("{}{version}", self.prefix)));
        let get = |file: &str, limit| {
            let url = &folder.child(file);
            let request = Request { url, credential: credential.as_ref(), accept: "*/*", limit };
            Ok::<_, Fault>(session.get(&request)?.ok(credentials)?.body)
        };
        let metadata = get(metadata::FILE, MAX_METADATA_BYTES)?;
        Ok(Download { version, metadata, components: get(&self.file, MAX_COMPONENTS_BYTES)? })
    }
}

/// Without the line end that `echo` leaves.
pub(super) fn secret<'a>(variables: &'a Variables, key: &str) -> Option<&'a str> {
    Some(variables.get(key)?.trim_end_matches(['\r', '\n'])).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_a_source_and_a_version() {
        for (url, identity, version) in [
            ("https://github.com/o/r/releases/latest/c.yaml", "github o/r c.yaml", None),
            ("https://github.com/o/r/releases/latest/download/c.yaml", "github o/r c.yaml", None),
            ("https://GitHub.com/o/r/releases/v1.2.3/c.yaml", "github o/r c.yaml", Some("1.2.3")),
            (
                "https://github.com/o/r/releases/download/v1.2.3%2Bk/c.yaml",
                "github o/r c.yaml",
                Some("1.2.3+k"),
            ),
            (
                "https://github.com.test/o/r/releases/latest/c",
                "url https://github.com.test/o/r/releases v c",
                None,
            ),
            ("http://u:p@a.test/1.0.0/c.yaml?k=1", "url http://a.test/?k=1  c.yaml", Some("1.0.0")),
            ("https://a.test/${HOME}/v1.0.0/c.yaml", "url https://a.test/${HOME} v c.yaml", Some("1.0.0")),
        ] {
            let source = Source::of_url(url).unwrap();
            assert_eq!(source.identity(), identity);
            assert_eq!(source.version(), version.map(|it| it.parse().unwrap()), "{url}");
        }
    }

    #[test]
    fn an_unusable_url_is_refused_without_its_secrets() {
        for url in [
            "ftp://u:hush@a.test/v1.0.0/c.yaml",
            "https://u:hush@a.test/c.yaml?k=hush",
            "https://u:hush@a.test/main/c.yaml?k=hush",
            "https://a.test/v1.0.0/",
            "https://hush@github.com/o/r/releases/latest",
            "https://github.com/o/r/releases/tag/v1.0.0",
        ] {
            let fault = Source::of_url(url).err().unwrap();
            assert_eq!(fault.reason, "FetchConfigValidationError");
            assert!(!fault.message.contains("hush"), "{}", fault.message);
        }
    }

    #[test]
    fn only_a_generic_package_on_a_gitlab_host_is_gitlab() {
        let package = "api/v4/projects/g%2Fp/packages/generic/n";
        for (host, path, expected) in [
            ("gitlab.a.test", package, true),
            ("gitlab-2.a.test", package, true),
            ("gitlabs.test", package, false),
            ("gitlab.a.test", "g/p/-/raw", false),
        ] {
            let source = Source::of_url(&format!("https://{host}/{path}/v1.0.0/c.yaml")).unwrap();
            assert_eq!(matches!(source, Source::Folders(it) if it.is_gitlab()), expected, "{host}/{path}");
        }
    }
}

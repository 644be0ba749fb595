//! Points the workloads' images at other repositories and tags.

use fleetwright_apply::json::{self, text};

use super::{
    ImageOverride, Images,
    customise::Pinned,
    object::{DAEMON_SET, DEPLOYMENT, Object},
};

pub(super) fn redirect(
    objects: &mut [Object],
    images: &Images,
    label: &str,
    pinned: &Pinned,
) -> Result<(), String> {
    for object in objects.iter_mut().filter(|object| object.is(DEPLOYMENT) || object.is(DAEMON_SET)) {
        let number = object.number;
        for list in ["containers", "initContainers"] {
            for container in object.containers(list) {
                if !pinned.contains(&(number, text(&container["name"]).to_owned()))
                    && let Some(image) = Reference::parse(text(&container["image"]))
                {
                    let image = image.redirected(images, label)?;
                    json::set(container, &["image"], &image.into());
                }
            }
        }
    }
    Ok(())
}

/// `<host>[/<path>]/<name>[:<tag>][@<digest>]`
pub(super) struct Reference<'a> {
    host: &'a str,
    /// With its leading slash, or empty.
    path: &'a str,
    name: &'a str,
    tag: Option<&'a str>,
    digest: Option<&'a str>,
}

impl<'a> Reference<'a> {
    /// `None` for a short form such as `nginx` or `rancher/shell`. The operator leaves those as they are, so
    /// changing them would restart pods in a takeover.
    pub(super) fn parse(image: &'a str) -> Option<Self> {
        let split = |text: &'a str, at| text.split_once(at).map_or((text, None), |(a, b)| (a, Some(b)));
        let (image, digest) = split(image, '@');
        let (repository, last) = image.rsplit_once('/')?;
        let (name, tag) = split(last, ':');
        let (host, path) = repository.split_at(repository.find('/').unwrap_or(repository.len()));
        let is_host = host.contains(['.', ':']) || host == "localhost";
        let is_short = !is_host || host == "index.docker.io" || repository == "docker.io";
        (!is_short).then_some(Self { host, path, name, tag, digest })
    }

    pub(super) fn redirected(&self, images: &Images, label: &str) -> Result<String, String> {
        let own = format!("{label}/{}", self.name);
        // The most specific first. Of two with one name, the later replaces the earlier.
        let entries =
            [own.as_str(), label, "all"].map(|name| images.overrides.iter().rfind(|it| it.name == name));
        let field = |field: &str, of: fn(&ImageOverride) -> &str| {
            let entry = entries.into_iter().flatten().find(|entry| !of(entry).is_empty());
            let source =
                |entry: &ImageOverride| format!("the {field} of ClusterctlConfig's image {:?}", entry.name);
            entry.map(|entry| usable(of(entry), &source(entry))).transpose()
        };
        let registry = images.registry.as_deref().filter(|registry| !registry.is_empty());
        let repository = match (field("repository", |entry| &entry.repository)?, registry) {
            (Some(repository), _) => repository.to_owned(),
            (None, Some(registry)) => {
                [usable(registry, "Setting system-default-registry")?, self.path].concat()
            }
            (None, None) => [self.host, self.path].concat(),
        };
        let mut image = format!("{repository}/{}", self.name);
        for (mark, part) in [(':', field("tag", |entry| &entry.tag)?.or(self.tag)), ('@', self.digest)] {
            if let Some(part) = part {
                image.push(mark);
                image.push_str(part);
            }
        }
        Ok(image)
    }
}

/// The API server takes any text as an image, and the running pod would make way for one that cannot be pulled.
fn usable<'a>(part: &'a str, source: &str) -> Result<&'a str, String> {
    let part = part.trim_end_matches('/');
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-/:@[]".contains(c);
    if part.is_empty() || part.contains("//") || !part.chars().all(is_allowed) {
        return Err(format!(
            "{source} cannot be part of an image's name; write it without a scheme or spaces"
        ));
    }
    Ok(part)
}

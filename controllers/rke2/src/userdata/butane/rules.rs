//! What Ignition would refuse or warn about at boot, where nobody is there to read it.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fleetwright_apply::json::{self, text};
use serde_json::Value;

use super::Report;
use super::{field::Field, merge::NODES};

/// Of a file's name, and so of a unit's.
const LONGEST_NAME: usize = 255;
const UNIT_TYPES: [&str; 12] = [
    "service",
    "socket",
    "device",
    "mount",
    "automount",
    "swap",
    "target",
    "path",
    "timer",
    "snapshot",
    "slice",
    "scope",
];

pub(super) fn check(config: &Value, report: &mut Report) {
    let config = Field { value: config, name: String::new() };
    report.ignition(&config.get("ignition"));
    let arguments = config.get("kernel_arguments");
    report.distinct([arguments.items("should_exist"), arguments.items("should_not_exist")].concat());
    let passwd = config.get("passwd");
    report.keyed(&passwd.items("groups"), "name");
    for user in report.keyed(&passwd.items("users"), "name") {
        report.distinct(user.items("groups"));
        report.distinct(user.items("ssh_authorized_keys"));
    }
    let unit_files = report.units(&config.get("systemd").items("units"));
    let storage = config.get("storage");
    report.nodes(&storage, &unit_files);
    report.keyed(&storage.items("disks"), "device").iter().for_each(|disk| report.disk(disk));
    report.keyed(&storage.items("raid"), "name").iter().for_each(|array| report.raid(array));
    report.keyed(&storage.items("luks"), "name").iter().for_each(|volume| report.luks(volume));
    report.keyed(&storage.items("filesystems"), "device").iter().for_each(|each| report.filesystem(each));
}

impl Report {
    pub(super) fn require(&mut self, holds: bool, field: &Field, problem: &str) {
        if !holds {
            self.error(&field.name, problem);
        }
    }

    pub(super) fn distinct(&mut self, fields: Vec<Field>) {
        let mut seen = HashSet::new();
        for field in fields {
            self.require(!field.text().is_empty(), &field, "is required");
            self.require(
                field.text().is_empty() || seen.insert(field.text()),
                &field,
                "repeats an earlier entry",
            );
        }
    }

    pub(super) fn keyed<'a, 'b>(&mut self, list: &'b [Field<'a>], key: &str) -> &'b [Field<'a>] {
        self.distinct(list.iter().map(|item| item.get(key)).collect());
        list
    }

    /// Passes one that is unset.
    pub(super) fn path(&mut self, field: &Field) {
        let clean =
            |rest: &str| rest.is_empty() || rest.split('/').all(|part| !matches!(part, "" | "." | ".."));
        let holds = field.text().is_empty() || field.text().strip_prefix('/').is_some_and(clean);
        self.require(holds, field, "must be an absolute path without //, . or .., and without a final /");
    }

    pub(super) fn web_url(&mut self, field: &Field) {
        self.require(is_web(field.text()), field, "must be an http or https URL");
    }

    fn ignition(&mut self, ignition: &Field) {
        let config = ignition.get("config");
        for list in
            [config.items("merge"), ignition.get("security").get("tls").items("certificate_authorities")]
        {
            let content = |item: &'_ Field<'_>| if item.has("inline") { "inline" } else { "source" };
            self.distinct(list.iter().map(|item| item.get(content(item))).collect());
            list.iter().for_each(|resource| self.resource(resource));
        }
        self.resource(&config.get("replace"));
        for other in
            config.items("merge").iter().chain([&config.get("replace")]).filter(|other| other.has("inline"))
        {
            let inline = other.get("inline");
            let parsed: Value = json::from_str(inline.text()).unwrap_or_default();
            let holds = text(&parsed["ignition"]["version"]).starts_with("3.");
            self.require(holds, &inline, "must be an Ignition config of version 3, in JSON");
        }
        let proxy = ignition.get("proxy");
        for key in ["http_proxy", "https_proxy"].into_iter().filter(|key| proxy.has(key)) {
            self.web_url(&proxy.get(key));
        }
        if proxy.get("https_proxy").text().starts_with("http:") {
            self.warn(&proxy.get("https_proxy").name, "is reached without TLS");
        }
        self.distinct(proxy.items("no_proxy"));
    }

    pub(super) fn resource(&mut self, resource: &Field) {
        let (source, compression) = (resource.get("source"), resource.get("compression"));
        self.require(
            !resource.has("inline") || !resource.has("source"),
            resource,
            "has both inline and source",
        );
        let holds = match source.text().split_once(':') {
            Some(("data", rest)) => is_data(rest),
            Some((scheme, _)) => is_web(source.text()) || matches!(scheme, "tftp" | "s3" | "gs"),
            None => source.text().is_empty(),
        };
        self.require(holds, &source, "must be a valid http, https, tftp, s3, gs or data URL");
        self.require(matches!(compression.text(), "" | "gzip"), &compression, "must be gzip or unset");
        for header in self.keyed(&resource.items("http_headers"), "name") {
            self.require(is_web(source.text()), header, "needs an http or https source");
            self.require(header.value["value"] != "", &header.get("value"), "must not be empty");
        }
        let hash = resource.get("verification").get("hash");
        if !hash.value.is_null() {
            let holds = matches!(
                hash.text().split_once('-').map(|(function, sum)| (function, sum.len(), is_hex(sum))),
                Some(("sha256", 64, true) | ("sha512", 128, true))
            );
            self.require(holds, &hash, "must be sha256- or sha512- and the sum in hex");
            self.require(has_content(resource), &hash, "needs inline or source");
        }
    }

    /// Returns the paths that Ignition will write them to.
    fn units(&mut self, units: &[Field]) -> HashSet<String> {
        let mut paths = HashSet::new();
        for unit in self.keyed(units, "name") {
            let (name, contents) = (unit.get("name"), unit.get("contents"));
            // It is also copied into the path of each drop-in.
            if name.text().len() > LONGEST_NAME {
                self.error(&name.name, &format!("must be at most {LONGEST_NAME} bytes"));
                continue;
            }
            let typed = name.text().rsplit_once('.').is_some_and(|(_, suffix)| UNIT_TYPES.contains(&suffix));
            self.require(typed, &name, "must end in a unit type, such as .service");
            self.unit_text(&contents);
            if !contents.text().is_empty() {
                paths.insert(format!("/etc/systemd/system/{}", name.text()));
                if unit.value["enabled"] == true
                    && !contents.text().lines().any(|line| line.trim() == "[Install]")
                {
                    self.warn(&contents.name, "has no [Install] section, so enabling the unit does nothing");
                }
            }
            for dropin in self.keyed(&unit.items("dropins"), "name") {
                let (file, contents) = (dropin.get("name"), dropin.get("contents"));
                self.require(file.text().ends_with(".conf"), &file, "must end in .conf");
                self.unit_text(&contents);
                if !contents.text().is_empty() {
                    paths.insert(format!("/etc/systemd/system/{}.d/{}", name.text(), file.text()));
                }
            }
        }
        paths
    }

    fn unit_text(&mut self, contents: &Field) {
        let (mut in_section, mut continued) = (false, false);
        for (line, number) in contents.text().lines().map(str::trim).zip(1..) {
            let holds = match line.chars().next() {
                _ if continued => true,
                None | Some('#' | ';') => true,
                Some('[') => line.ends_with(']'),
                _ => !in_section || line.contains('='),
            };
            if !holds {
                return self
                    .error(&contents.name, &format!("line {number} is neither [Section] nor Key=value"));
            }
            in_section |= line.starts_with('[');
            continued = line.ends_with('\\');
        }
    }

    fn nodes(&mut self, storage: &Field, unit_files: &HashSet<String>) {
        let [files, directories, links] = NODES.map(|list| storage.items(list));
        let linked = Folders::new(links.iter().map(|link| link.get("path").text()));
        let directory_paths: HashSet<_> = directories.iter().map(|node| node.get("path").text()).collect();
        for node in self.keyed(&[&files[..], &directories, &links].concat(), "path") {
            let (field, path) = (node.get("path"), node.get("path").text());
            self.path(&field);
            if unit_files.contains(path) {
                self.error(&field.name, &format!("{path:?} is also written by systemd.units"));
            }
            if linked.hold(path) {
                self.error(
                    &field.name,
                    &format!("{path:?} leads through one of storage.links; use its target"),
                );
            }
            for owner in [node.get("user"), node.get("group")] {
                self.require(
                    !owner.has("id") || owner.get("name").text().is_empty(),
                    &owner,
                    "has both id and name",
                );
            }
            self.mode(node);
        }
        for file in &files {
            let contents = file.get("contents");
            self.require(
                file.value["overwrite"] != true || has_content(&contents),
                &contents,
                "is required by overwrite",
            );
            file.items("append").iter().chain([&contents]).for_each(|resource| self.resource(resource));
        }
        for link in &links {
            let (target, hard) = (link.get("target"), link.value["hard"] == true);
            self.require(!target.text().is_empty(), &target, "is required");
            self.require(
                !hard || !directory_paths.contains(target.text()),
                &target,
                "of a hard link is a directory",
            );
            if hard && (link.has("user") || link.has("group")) {
                self.warn(&link.name, "is a hard link, so its user and group are ignored");
            }
        }
    }

    fn mode(&mut self, node: &Field) {
        // Nobody may do more than the one before, and whoever may do anything may read.
        let usual = |mode: u64| {
            let [user, group, other] = [6, 3, 0].map(|shift| (mode >> shift) & 7);
            let reads = [user, group, other].iter().all(|bits| *bits == 0 || bits & 4 != 0);
            mode <= 0o777 && reads && group & !user == 0 && other & !group == 0
        };
        let (field, mode) = (node.get("mode"), node.number("mode"));
        self.require(mode <= 0o7777, &field, "must be at most 07777");
        if !usual(mode) && u64::from_str_radix(&mode.to_string(), 8).is_ok_and(usual) {
            self.warn(&field.name, &format!("is decimal; for octal, write 0{mode}"));
        } else if mode > 0o777 {
            self.warn(&field.name, "has setuid, setgid or sticky bits, which Ignition 3.3.0 drops");
        }
    }
}

/// Sorted, each with its final `/`, and none inside another. Looking up every parent of a path instead
/// would take the square of its length.
struct Folders(Vec<String>);

impl Folders {
    fn new<'a>(paths: impl Iterator<Item = &'a str>) -> Self {
        let mut folders: Vec<_> =
            paths.filter(|path| !path.is_empty()).map(|path| format!("{path}/")).collect();
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer.as_str()));
        Self(folders)
    }

    fn hold(&self, path: &str) -> bool {
        let before = &self.0[..self.0.partition_point(|folder| folder.as_str() <= path)];
        before.last().is_some_and(|folder| path.starts_with(folder))
    }
}

fn has_content(resource: &Field) -> bool {
    resource.has("inline") || resource.has("source")
}

pub(super) fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_web(url: &str) -> bool {
    let rest = url.strip_prefix("https://").or(url.strip_prefix("http://")).unwrap_or_default();
    let host = rest.split(['/', '?', '#']).next().unwrap_or_default();
    !host.is_empty() && !host.contains(' ') && !url.contains(char::is_control)
}

/// Given what follows `data:`.
fn is_data(url: &str) -> bool {
    match url.split_once(',') {
        Some((kind, content)) if kind.ends_with(";base64") => STANDARD.decode(content).is_ok(),
        Some((_, content)) => {
            content.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"#<>[\\]^`{|}".contains(&byte))
                && content.split('%').skip(1).all(|rest| rest.get(..2).is_some_and(is_hex))
        }
        None => false,
    }
}

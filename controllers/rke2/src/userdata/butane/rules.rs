//! What Ignition would refuse or warn about at boot, where nobody is there to read it.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fleetwright_apply::json::text;
use serde_json::Value;

use super::merge::NODES;
use super::{Report, join};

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
const RAID_WITHOUT_SPARES: [&str; 4] = ["linear", "raid0", "0", "stripe"];
const RAID_WITH_SPARES: [&str; 11] =
    ["raid1", "1", "mirror", "raid4", "4", "raid5", "5", "raid6", "6", "raid10", "10"];

/// A value, and the field that it is in.
#[derive(Clone)]
struct Field<'a> {
    value: &'a Value,
    name: String,
}

impl<'a> Field<'a> {
    fn get(&self, key: &str) -> Self {
        Self { value: &self.value[key], name: join(&self.name, key) }
    }

    fn items(&self, key: &str) -> Vec<Self> {
        let list = self.get(key);
        let item = |(index, value)| Self { value, name: format!("{}[{index}]", list.name) };
        list.value.as_array().into_iter().flatten().enumerate().map(item).collect()
    }

    fn text(&self) -> &'a str {
        text(self.value)
    }

    fn has(&self, key: &str) -> bool {
        !self.value[key].is_null()
    }

    fn number(&self, key: &str) -> u64 {
        self.value[key].as_u64().unwrap_or(0)
    }
}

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
    fn require(&mut self, holds: bool, field: &Field, problem: &str) {
        if !holds {
            self.error(&field.name, problem);
        }
    }

    fn distinct(&mut self, fields: Vec<Field>) {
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

    fn keyed<'a, 'b>(&mut self, list: &'b [Field<'a>], key: &str) -> &'b [Field<'a>] {
        self.distinct(list.iter().map(|item| item.get(key)).collect());
        list
    }

    /// Passes one that is unset.
    fn path(&mut self, field: &Field) {
        let clean =
            |rest: &str| rest.is_empty() || rest.split('/').all(|part| !matches!(part, "" | "." | ".."));
        let holds = field.text().is_empty() || field.text().strip_prefix('/').is_some_and(clean);
        self.require(holds, field, "must be an absolute path without //, . or .., and without a final /");
    }

    fn web_url(&mut self, field: &Field) {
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
            let parsed: Value = serde_json::from_str(inline.text()).unwrap_or_default();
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

    fn resource(&mut self, resource: &Field) {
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
        let paths = |list: &[Field]| list.iter().map(|node| node.get("path").text().to_owned()).collect();
        let (link_paths, directory_paths): (HashSet<_>, HashSet<_>) = (paths(&links), paths(&directories));
        for node in self.keyed(&[&files[..], &directories, &links].concat(), "path") {
            let (field, path) = (node.get("path"), node.get("path").text());
            self.path(&field);
            if unit_files.contains(path) {
                self.error(&field.name, &format!("{path:?} is also written by systemd.units"));
            }
            if path.match_indices('/').any(|(at, _)| at > 0 && link_paths.contains(&path[..at])) {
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

    fn disk(&mut self, disk: &Field) {
        self.path(&disk.get("device"));
        let partitions = disk.items("partitions");
        self.distinct(
            partitions.iter().filter(|each| each.has("label")).map(|each| each.get("label")).collect(),
        );
        let deletes = partitions.iter().any(|partition| partition.value["should_exist"] == false);
        let mut numbers = HashSet::new();
        for partition in &partitions {
            let (number, label) = (partition.number("number"), partition.get("label"));
            self.require(number > 0 || partition.has("label"), partition, "needs a number or a label");
            self.require(number > 0 || !deletes, partition, "needs a number, since a partition is deleted");
            self.require(
                number == 0 || numbers.insert(number),
                &partition.get("number"),
                "repeats an earlier entry",
            );
            let holds = label.text().len() <= 36 && !label.text().contains(':');
            self.require(holds, &label, "must be at most 36 bytes, without a colon");
            for guid in [partition.get("guid"), partition.get("type_guid")]
                .iter()
                .filter(|guid| !guid.text().is_empty())
            {
                let shape = guid.text().split('-').map(|part| is_hex(part).then_some(part.len()));
                self.require(shape.eq([8, 4, 4, 4, 12].map(Some)), guid, "must be a GUID");
            }
            let described =
                ["label", "guid", "type_guid", "start_mib", "size_mib"].iter().any(|key| partition.has(key));
            self.require(
                partition.value["should_exist"] != false || !described,
                partition,
                "is deleted, so give only its number",
            );
        }
        let mut placed: Vec<_> =
            partitions.iter().filter(|each| each.number("start_mib") > 0 && each.has("size_mib")).collect();
        placed.sort_by_key(|partition| partition.number("start_mib"));
        for (first, next) in placed.iter().zip(placed.iter().skip(1)) {
            let end = first.number("start_mib") + first.number("size_mib").max(1);
            self.require(end <= next.number("start_mib"), next, "overlaps another partition");
        }
    }

    fn raid(&mut self, array: &Field) {
        let level = array.get("level");
        let takes_spares = RAID_WITH_SPARES.contains(&level.text());
        let known = takes_spares || RAID_WITHOUT_SPARES.contains(&level.text());
        self.require(known, &level, "must be linear, raid0, raid1, raid4, raid5, raid6 or raid10");
        self.require(
            takes_spares || array.number("spares") == 0,
            &array.get("spares"),
            "needs a level with redundancy",
        );
        self.require(array.has("devices"), &array.get("devices"), "is required");
        array.items("devices").iter().for_each(|device| self.path(device));
        self.distinct(array.items("devices"));
    }

    fn luks(&mut self, volume: &Field) {
        let [name, device, label, clevis] = ["name", "device", "label", "clevis"].map(|key| volume.get(key));
        self.require(!name.text().contains('/'), &name, "must not contain /");
        self.require(!device.text().is_empty(), &device, "is required");
        self.path(&device);
        self.require(label.text().len() <= 47, &label, "must be at most 47 bytes");
        self.resource(&volume.get("key_file"));
        for server in self.keyed(&clevis.items("tang"), "url") {
            self.web_url(&server.get("url"));
            self.require(
                !server.get("thumbprint").text().is_empty(),
                &server.get("thumbprint"),
                "is required",
            );
        }
        if clevis.has("custom") {
            let custom = clevis.get("custom");
            let [pin, config] = ["pin", "config"].map(|key| custom.get(key));
            self.require(matches!(pin.text(), "tpm2" | "tang" | "sss"), &pin, "must be tpm2, tang or sss");
            self.require(!config.text().is_empty(), &config, "is required");
            let alone =
                !clevis.has("tang") && clevis.value["tpm2"] != true && clevis.number("threshold") == 0;
            self.require(alone, &custom, "excludes tang, tpm2 and threshold");
        }
    }

    fn filesystem(&mut self, filesystem: &Field) {
        let [device, path, format, label] =
            ["device", "path", "format", "label"].map(|key| filesystem.get(key));
        self.path(&device);
        self.path(&path);
        let longest_label = match format.text() {
            "btrfs" => 256,
            "ext4" => 16,
            "swap" => 15,
            "xfs" => 12,
            "vfat" => 11,
            "none" => usize::MAX,
            "" => {
                let used = ["path", "label", "uuid", "options", "mount_options"]
                    .iter()
                    .any(|key| filesystem.has(key))
                    || ["wipe_filesystem", "with_mount_unit"].iter().any(|key| filesystem.value[key] == true);
                return self.require(!used, &format, "is required");
            }
            _ => return self.error(&format.name, "must be ext4, btrfs, xfs, vfat, swap or none"),
        };
        self.require(
            label.text().len() <= longest_label,
            &label,
            &format!("must be at most {longest_label} bytes"),
        );
        if filesystem.value["with_mount_unit"] == true {
            self.require(
                format.text() == "swap" || !path.text().is_empty(),
                &path,
                "is required by with_mount_unit",
            );
            for setting in filesystem.items("mount_options").iter().chain([&device, &path]) {
                let holds = !setting.text().contains(char::is_control) && !setting.text().ends_with('\\');
                self.require(holds, setting, "must be one line, to go into a mount unit");
            }
        }
    }
}

fn has_content(resource: &Field) -> bool {
    resource.has("inline") || resource.has("source")
}

fn is_hex(text: &str) -> bool {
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

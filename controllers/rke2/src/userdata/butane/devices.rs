//! The rules for disks, RAID arrays, LUKS volumes and file systems.

use std::collections::HashSet;

use super::Report;
use super::{field::Field, rules::is_hex};

const RAID_WITHOUT_SPARES: [&str; 4] = ["linear", "raid0", "0", "stripe"];
const RAID_WITH_SPARES: [&str; 11] =
    ["raid1", "1", "mirror", "raid4", "4", "raid5", "5", "raid6", "6", "raid10", "10"];

impl Report {
    pub(super) fn disk(&mut self, disk: &Field) {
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

    pub(super) fn raid(&mut self, array: &Field) {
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

    pub(super) fn luks(&mut self, volume: &Field) {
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

    pub(super) fn filesystem(&mut self, filesystem: &Field) {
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

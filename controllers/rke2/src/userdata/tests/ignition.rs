use super::*;

fn ignition(spec: Value, files: &[File]) -> Value {
    let text = rendered(&in_format("ignition", spec), files);
    tools::validate_ignition(&text);
    parsed(&text)
}

fn names(list: &Value, key: &str) -> Vec<String> {
    items(list).iter().map(|item| text(&item[key]).to_owned()).collect()
}

#[test]
fn the_config_has_the_script_its_unit_and_the_defaults() {
    let config = ignition(json!({}), &[file("/empty", "")]);
    assert_eq!(config["ignition"], json!({ "version": "3.3.0" }));
    let sshd = "/etc/ssh/sshd_config.d/010-rke2.conf";
    assert_eq!(names(&config["storage"]["files"], "path"), [sshd, "/empty", "/etc/rke2-install.sh"]);
    assert_eq!(entry(&config, sshd)["mode"], 0o600);
    assert_eq!(entry(&config, "/etc/rke2-install.sh")["mode"], 0o700);
    assert_eq!(config["storage"]["filesystems"][0]["mountOptions"], json!(["subvol=/@/opt"]));
    let [unit] = items(&config["systemd"]["units"]) else { panic!("{config}") };
    assert_eq!((text(&unit["name"]), &unit["enabled"]), ("rke2-install.service", &json!(true)));
    for part in
        ["Type=oneshot", "dbus.service", "ConditionPathExists=!/etc/cluster-api/bootstrap-success.complete"]
    {
        assert!(text(&unit["contents"]).contains(part), "{part}");
    }
}

#[test]
fn ntp_servers_bring_chrony() {
    let config =
        ignition(json!({ "agentConfig": { "ntp": { "servers": ["a.example", "b.example iburst"] } } }), &[]);
    assert!(content(&config, "/etc/chrony.conf").starts_with(b"server a.example\nserver b.example iburst\n"));
    assert_eq!(config["systemd"]["units"][1], json!({ "name": "chronyd.service", "enabled": true }));
}

#[test]
fn only_the_flatcar_variant_drops_the_opt_filesystem() {
    for (config, kept) in
        [("variant: \"flatcar\"\nversion: 1.0.0", false), ("variant: fcos # not variant: flatcar", true)]
    {
        assert_eq!(ignition(with_config(config), &[])["storage"]["filesystems"].is_array(), kept);
    }
}

#[test]
fn owners_modes_and_repeated_paths_become_what_ignition_accepts() {
    let later = File { owner: "1000:wheel".into(), permissions: "600".into(), ..file("/etc//./a", "later") };
    let bare = File { path: "/b".into(), ..File::default() };
    let config = ignition(json!({}), &[file("/etc/a", "earlier"), later, bare]);
    let wanted = json!({
        "path": "/etc/a", "overwrite": true, "mode": 0o600, "user": { "id": 1000 }, "group": { "name": "wheel" },
        "contents": { "source": "data:;base64,bGF0ZXI=" },
    });
    assert_eq!(config["storage"]["files"][1], wanted);
    assert_eq!(
        config["storage"]["files"][2],
        json!({ "path": "/b", "overwrite": true, "contents": { "source": "data:," } })
    );
    for path in ["etc/a", "/etc/../a", "/etc/rke2-install.sh"] {
        assert!(refusal(&in_format("ignition", json!({})), &[file(path, "")]).contains(path));
    }
}

#[test]
fn the_users_config_is_merged_over_ours() {
    let butane = "
storage:
  files:
    - {path: /a, mode: 0600, user: {id: 7}, append: [{inline: more}]}
    - {path: /b, contents: {inline: theirs}}
  links: [{path: /c, target: /a}]
  filesystems: [{device: /dev/disk/by-partlabel/p.lxroot, format: btrfs, mount_options: [noatime]}]
systemd:
  units: [{name: rke2-install.service, dropins: [{name: a.conf, contents: '[Service]'}]}, {name: b.service, mask: true}]";
    let config = ignition(with_config(butane), &["/a", "/b", "/c"].map(|path| file(path, "ours")));
    let first = entry(&config, "/a");
    assert_eq!((content(&config, "/a"), fetch(&first["append"][0])), ("ours".into(), "more".into()));
    assert_eq!(
        json!([first["mode"], first["user"], first["group"]]),
        json!([0o600, { "id": 7 }, { "name": "root" }])
    );
    assert_eq!(content(&config, "/b"), b"theirs");
    assert!(entry(&config, "/c").is_null());
    assert_eq!(config["storage"]["filesystems"][0]["mountOptions"], json!(["subvol=/@/opt", "noatime"]));
    let units = &config["systemd"]["units"];
    assert_eq!(names(units, "name"), ["rke2-install.service", "b.service"]);
    assert!(units[0]["contents"].is_string() && units[0]["dropins"].is_array());
}

#[test]
fn a_conflict_that_only_the_merge_makes_is_refused() {
    let spec = in_format("ignition", with_config("storage: {links: [{path: /data, target: /var/data}]}"));
    assert!(refusal(&spec, &[file("/data/a", "")]).contains("\"/data/a\" leads through"));
}

#[test]
fn strict_turns_a_warning_into_a_refusal() {
    let mut spec = in_format("ignition", with_config("passwd: {user: []}"));
    assert!(try_render(&spec, &[]).is_ok());
    spec["agentConfig"]["additionalUserData"]["strict"] = true.into();
    assert!(refusal(&spec, &[]).contains("passwd.user is not a field"));
}

#[test]
fn the_compressed_form_is_a_config_too() {
    let config = ignition(json!({ "gzipUserData": true }), &[]);
    assert_eq!(config["ignition"]["config"]["replace"]["compression"], "gzip");
}

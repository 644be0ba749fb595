//! Where the providers that clusterctl knows by name are released: each name, and its GitHub repository.

use crate::provider::Type;

const CORE: &[(&str, &str)] = &[("cluster-api", "kubernetes-sigs/cluster-api")];

const BOOTSTRAP: &[(&str, &str)] = &[
    ("canonical-kubernetes", "canonical/cluster-api-k8s"),
    ("k0sproject-k0smotron", "k0sproject/k0smotron"),
    ("kubeadm", "kubernetes-sigs/cluster-api"),
    ("kubekey-k3s", "kubesphere/kubekey"),
    ("microk8s", "canonical/cluster-api-bootstrap-provider-microk8s"),
    ("rke2", "rancher/cluster-api-provider-rke2"),
    ("talos", "siderolabs/cluster-api-bootstrap-provider-talos"),
];

const CONTROL_PLANE: &[(&str, &str)] = &[
    ("canonical-kubernetes", "canonical/cluster-api-k8s"),
    ("hosted-control-plane", "teutonet/cluster-api-provider-hosted-control-plane"),
    ("k0sproject-k0smotron", "k0sproject/k0smotron"),
    ("kamaji", "clastix/cluster-api-control-plane-provider-kamaji"),
    ("kubeadm", "kubernetes-sigs/cluster-api"),
    ("kubekey-k3s", "kubesphere/kubekey"),
    ("microk8s", "canonical/cluster-api-control-plane-provider-microk8s"),
    ("nested", "kubernetes-sigs/cluster-api-provider-nested"),
    ("rke2", "rancher/cluster-api-provider-rke2"),
    ("talos", "siderolabs/cluster-api-control-plane-provider-talos"),
];

const INFRASTRUCTURE: &[(&str, &str)] = &[
    ("aws", "kubernetes-sigs/cluster-api-provider-aws"),
    ("azure", "kubernetes-sigs/cluster-api-provider-azure"),
    ("byoh", "vmware-tanzu/cluster-api-provider-bringyourownhost"),
    ("cloudscale-ch-cloudscale", "cloudscale-ch/cluster-api-provider-cloudscale"),
    ("cloudstack", "kubernetes-sigs/cluster-api-provider-cloudstack"),
    ("coxedge", "coxedge/cluster-api-provider-coxedge"),
    ("digitalocean", "kubernetes-sigs/cluster-api-provider-digitalocean"),
    ("docker", "kubernetes-sigs/cluster-api"),
    ("gcp", "kubernetes-sigs/cluster-api-provider-gcp"),
    ("harvester-harvester", "rancher-sandbox/cluster-api-provider-harvester"),
    ("hetzner", "syself/cluster-api-provider-hetzner"),
    ("hivelocity-hivelocity", "hivelocity/cluster-api-provider-hivelocity"),
    ("huawei", "HuaweiCloudDeveloper/cluster-api-provider-huawei"),
    ("ibmcloud", "kubernetes-sigs/cluster-api-provider-ibmcloud"),
    ("ionoscloud-ionoscloud", "ionos-cloud/cluster-api-provider-ionoscloud"),
    ("k0sproject-k0smotron", "k0sproject/k0smotron"),
    ("kubekey", "kubesphere/kubekey"),
    ("kubeswift-io", "kubeswift-io/cluster-api-provider-kubeswift"),
    ("kubevirt", "kubernetes-sigs/cluster-api-provider-kubevirt"),
    ("linode-linode", "linode/cluster-api-provider-linode"),
    ("maas", "spectrocloud/cluster-api-provider-maas"),
    ("metal-stack", "metal-stack/cluster-api-provider-metal-stack"),
    ("metal3", "metal3-io/cluster-api-provider-metal3"),
    ("nested", "kubernetes-sigs/cluster-api-provider-nested"),
    ("nutanix", "nutanix-cloud-native/cluster-api-provider-nutanix"),
    ("oci", "oracle/cluster-api-provider-oci"),
    ("opennebula", "OpenNebula/cluster-api-provider-opennebula"),
    ("openstack", "kubernetes-sigs/cluster-api-provider-openstack"),
    ("outscale", "outscale/cluster-api-provider-outscale"),
    ("oxide", "oxidecomputer/cluster-api-provider-oxide"),
    ("packet", "kubernetes-sigs/cluster-api-provider-packet"),
    ("proxmox", "ionos-cloud/cluster-api-provider-proxmox"),
    ("scaleway", "scaleway/cluster-api-provider-scaleway"),
    ("sidero", "siderolabs/sidero"),
    ("tinkerbell-tinkerbell", "tinkerbell/cluster-api-provider-tinkerbell"),
    ("vcd", "vmware/cluster-api-provider-cloud-director"),
    ("vcluster", "loft-sh/cluster-api-provider-vcluster"),
    ("virtink", "smartxworks/cluster-api-provider-virtink"),
    ("vsphere", "kubernetes-sigs/cluster-api-provider-vsphere"),
    ("vultr-vultr", "vultr/cluster-api-provider-vultr"),
];

const IPAM: &[(&str, &str)] = &[
    ("in-cluster", "kubernetes-sigs/cluster-api-ipam-provider-in-cluster"),
    ("metal3", "metal3-io/ip-address-manager"),
    ("nutanix", "nutanix-cloud-native/cluster-api-ipam-provider-nutanix"),
];

const ADDON: &[(&str, &str)] = &[
    ("eitco-cdk8s", "eitco/cluster-api-addon-provider-cdk8s"),
    ("helm", "kubernetes-sigs/cluster-api-addon-provider-helm"),
    ("rancher-fleet", "rancher/cluster-api-addon-provider-fleet"),
];

const RUNTIME_EXTENSION: &[(&str, &str)] =
    &[("nutanix", "nutanix-cloud-native/cluster-api-runtime-extensions-nutanix")];

/// The components of the provider's latest release.
pub(super) fn url(r#type: Type, name: &str) -> Option<String> {
    let (known, file) = match r#type.name {
        "core" => (CORE, "core-components"),
        "bootstrap" => (BOOTSTRAP, "bootstrap-components"),
        "controlPlane" => (CONTROL_PLANE, "control-plane-components"),
        "infrastructure" if name == "docker" => (INFRASTRUCTURE, "infrastructure-components-development"),
        "infrastructure" => (INFRASTRUCTURE, "infrastructure-components"),
        "ipam" => (IPAM, "ipam-components"),
        "addon" => (ADDON, "addon-components"),
        "runtimeextension" => (RUNTIME_EXTENSION, "runtime-extensions-components"),
        _ => return None,
    };
    let (_, repository) = known.iter().find(|(known, _)| *known == name)?;
    Some(format!("https://github.com/{repository}/releases/latest/{file}.yaml"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_has_its_own_names_and_file() {
        let names = ["cluster-api", "rke2", "talos", "docker", "helm", "metal3", "nutanix"];
        let ends = [
            "/cluster-api/releases/latest/core-components.yaml",
            "-rke2/releases/latest/bootstrap-components.yaml",
            "-control-plane-provider-talos/releases/latest/control-plane-components.yaml",
            "/cluster-api/releases/latest/infrastructure-components-development.yaml",
            "-helm/releases/latest/addon-components.yaml",
            "/ip-address-manager/releases/latest/ipam-components.yaml",
            "-extensions-nutanix/releases/latest/runtime-extensions-components.yaml",
        ];
        for ((r#type, name), end) in Type::ALL.into_iter().zip(names).zip(ends) {
            assert!(url(r#type, name).unwrap().ends_with(end), "{name}");
        }
        assert_eq!(url(Type::CORE, "aws"), None);
    }
}

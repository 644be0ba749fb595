//! The fields of etcd's v3 API that we use. `()` stands for a message of which we need none.

use prost::Message;

pub(super) const STATUS: &str = "/etcdserverpb.Maintenance/Status";
/// With an empty request, it lists them.
pub(super) const ALARMS: &str = "/etcdserverpb.Maintenance/Alarm";
pub(super) const MOVE_LEADER: &str = "/etcdserverpb.Maintenance/MoveLeader";
pub(super) const MEMBERS: &str = "/etcdserverpb.Cluster/MemberList";
pub(super) const REMOVE_MEMBER: &str = "/etcdserverpb.Cluster/MemberRemove";

/// Who answered.
#[derive(Clone, Copy, Message, PartialEq)]
pub(super) struct Header {
    #[prost(uint64, tag = "1")]
    pub(super) cluster: u64,
    #[prost(uint64, tag = "2")]
    pub(super) member: u64,
}

#[derive(Clone, Message)]
pub(super) struct Status {
    #[prost(message, required, tag = "1")]
    pub(super) header: Header,
    /// Zero if it knows of none.
    #[prost(uint64, tag = "4")]
    pub(super) leader: u64,
    #[prost(uint64, tag = "5")]
    pub(super) index: u64,
    #[prost(uint64, tag = "6")]
    pub(super) term: u64,
    /// Among them the alarms of all members, as text.
    #[prost(string, repeated, tag = "8")]
    pub(super) errors: Vec<String>,
    #[prost(bool, tag = "10")]
    pub(super) is_learner: bool,
}

#[derive(Message)]
pub(super) struct Members {
    #[prost(message, repeated, tag = "2")]
    pub(super) members: Vec<Listed>,
}

#[derive(Clone, Message)]
pub(super) struct Listed {
    #[prost(uint64, tag = "1")]
    pub(super) id: u64,
    #[prost(string, tag = "2")]
    pub(super) name: String,
    #[prost(bool, tag = "5")]
    pub(super) is_learner: bool,
}

impl Listed {
    /// RKE2 names a member `<node>-<suffix>`.
    pub(super) fn node(&self) -> &str {
        self.name.rsplit_once('-').map_or(&self.name, |(node, _)| node)
    }
}

#[derive(Message)]
pub(super) struct Alarms {
    #[prost(message, repeated, tag = "2")]
    pub(super) alarms: Vec<Alarm>,
}

#[derive(Message)]
pub(super) struct Alarm {
    #[prost(uint64, tag = "1")]
    pub(super) member: u64,
    #[prost(int32, tag = "2")]
    pub(super) kind: i32,
}

/// The request to move leadership to a member, or to remove it.
#[derive(Message)]
pub(super) struct Target {
    #[prost(uint64, tag = "1")]
    pub(super) member: u64,
}

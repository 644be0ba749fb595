//! Lets a control plane find out whether a new server would get data, before it gives up an old one.

use fleetwright_runtime::{Key, client::Resource, controller::Hub};
use serde_json::Value;

use super::{
    Flags,
    pass::token_key,
    references::Reach,
    render::{self, Order, Start},
    status::Stop,
};
use crate::capi::Cluster;

/// Renders a joining server's data from `spec` and its control plane's, and keeps nothing.
pub(crate) async fn rehearse(
    hub: &Hub,
    flags: Flags,
    cluster: &Cluster,
    spec: &Value,
    control_plane: &Value,
) -> Result<(), String> {
    let read = |resource: Resource, key: Key| async move {
        hub.cluster.rest().get(&resource, &key).await?.map(|found| found.parse::<Value>()).transpose()
    };
    let rendered = async {
        let token = token_key(cluster);
        if read(Resource::secrets(), token.clone()).await?.is_none() {
            return Err(Stop::Invalid(format!("Secret {token} is missing; restore it from a backup")));
        }
        let reach = Reach { hub, flags, home: &cluster.meta.namespace };
        let found = &reach.gather(spec, control_plane, true, read).await?;
        let version = render::version(control_plane["version"].as_str().unwrap_or(""), spec);
        let start = Start::Join("server".to_owned());
        render::data(&Order {
            is_server: true,
            start,
            token: "token",
            version,
            spec,
            control_plane,
            cluster,
            found,
        })
        .map_err(Stop::Invalid)
    };
    rendered.await.map(drop).map_err(|stop| stop.message())
}

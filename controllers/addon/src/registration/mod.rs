//! Gives an add-on's agents their identity and rights on the hub.

//! TODO

/// Which tabs an action may touch.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It tells only of the gateway, so it works while the person has stopped the agents.
    Gateway,
    NoTab,
    /// Any, since it tells no more than `tabs` does.
    AnyTab,
    /// A granted one, or the agent's own wherever that has gone.
    OwnTab,
    Granted,
}

impl Reach {
    pub fn takes_a_tab(self) -> bool {
        !matches!(self, Self::Gateway | Self::NoTab)
    }
}

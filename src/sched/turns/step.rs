//! What a call means for its connection's turn. Clients name the step, and only this file says what follows from it.

/// A call's place in a request.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Step {
    /// Sends a request, whose results later calls may fetch.
    Request,
    /// Begins a request that the next call goes on with, as binding a parameter or writing to a socket does.
    Compose,
    /// Sets the connection up for the caller's next request, as a login does. Nobody comes between the two.
    Handshake,
    /// Sends a request whose replies anybody may read, as a subscription does.
    OneWay,
    /// Changes the client for the next request, or changes it back after the last.
    Configure,
    /// Fetches what belongs to the last request.
    Fetch,
    /// Needs the connection for its own length only.
    Brief,
    /// Closes or replaces the connection. It interrupts the holder, and goes before all who wait.
    Close,
}

/// How long the holder keeps the turn after a call. Waiting for something else ends all of these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    /// Not at all, even in a transaction.
    Nothing,
    /// Until its next request.
    ForReply,
    /// Its next call goes on with this request.
    MidRequest,
    /// Through the reply and into its next request.
    ForNextRequest,
}

impl Step {
    /// Whether a holder that is done with its last request goes behind those who wait.
    #[inline]
    pub fn begins_request(self) -> bool {
        matches!(self, Self::Request | Self::Compose | Self::Handshake | Self::OneWay)
    }

    #[inline]
    pub(super) fn keep(self) -> Keep {
        match self {
            Self::Request | Self::Fetch => Keep::ForReply,
            Self::Compose | Self::Configure => Keep::MidRequest,
            Self::Handshake => Keep::ForNextRequest,
            Self::OneWay | Self::Brief | Self::Close => Keep::Nothing,
        }
    }
}

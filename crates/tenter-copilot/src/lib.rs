//! The Copilot protocol, the relay and a small client. Internal to tenter.

//! A scripted model and an installer for agent hosts. Internal to tenter.

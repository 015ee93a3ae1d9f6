//! What a shell command line would run, read and write. Internal to tenter.

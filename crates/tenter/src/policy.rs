//! The policy file, and ready-made hooks for what it can do.

//! Hooks for GitHub Copilot sessions that keep the whole contract and fail closed.

pub mod audit;
pub mod mask;
pub mod policy;
pub mod testing;

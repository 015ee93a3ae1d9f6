//! The built-in packs, which are the files in this crate's `packs` folder.

use super::Fault;
use crate::format::nearest;

pub(super) const PREFIX: &str = "pack:";

const PACKS: [(&str, &str); 6] = [
    ("allow-reading", include_str!("../../packs/allow-reading.toml")),
    ("ci", include_str!("../../packs/ci.toml")),
    ("dependencies", include_str!("../../packs/dependencies.toml")),
    ("laravel", include_str!("../../packs/laravel.toml")),
    ("protected-branches", include_str!("../../packs/protected-branches.toml")),
    ("read-only", include_str!("../../packs/read-only.toml")),
];

pub(super) fn text(name: &str) -> Result<&'static str, Fault> {
    PACKS.iter().find(|pack| pack.0 == name).map(|pack| pack.1).ok_or_else(|| {
        let names = PACKS.map(|pack| pack.0);
        let all = format!("the packs are {}", names.join(", "));
        let near = nearest(name, names).map(|near| format!("did you mean `{PREFIX}{near}`? "));
        Fault::new("there is no such pack", near.unwrap_or_default() + &all)
    })
}

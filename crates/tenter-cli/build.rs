//! Links the release binary so that it starts quickly, since a host starts it for every tool call.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name, value: &str| env::var(name).is_ok_and(|found| found == value);
    let is_gnu_linux = is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu");
    // A fixed address spares the loader some 30,000 relocations, a quarter of a hook call's time.
    // The price is that the program's own image is not randomised; its heap, stack and libraries
    // are. Packagers who require that set TENTER_PIE.
    println!("cargo::rerun-if-env-changed=TENTER_PIE");
    let is_static =
        env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static"));
    if is_gnu_linux && is("PROFILE", "release") && !is_static && env::var_os("TENTER_PIE").is_none()
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}

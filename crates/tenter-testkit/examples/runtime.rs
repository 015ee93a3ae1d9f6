//! Prints the path of the pinned Copilot runtime, and installs it first if it is missing.

fn main() -> Result<(), tenter_testkit::InstallError> {
    println!("{}", tenter_testkit::install_copilot()?.display());
    Ok(())
}

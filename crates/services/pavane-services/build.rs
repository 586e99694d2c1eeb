//! Links the program so that its processes can share as much of it as possible.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Only here is `lld` the linker.
    if std::env::var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu") {
        // At a fixed address, the tables of pointers need no rewriting, so no process has a copy of its own.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-arg-bins=-Wl,--icf=all");
    }
}

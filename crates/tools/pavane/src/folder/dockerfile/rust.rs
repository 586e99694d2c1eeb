//! Rust. The programs are where Cargo puts them, as a Procfile expects.

use anyhow::Result;

use super::{Folder, Recipe, SOURCE, copy_present, stated, toml};

pub fn recipe(folder: &Folder) -> Result<Recipe> {
    let manifest = toml(folder, "Cargo.toml")?;
    let places = [
        ("rust-toolchain.toml", r#"channel\s*=\s*"(1\.[\d.]+)""#),
        ("rust-toolchain", r"(1\.[\d.]+)"),
    ];
    let version = stated(folder, &places)?.unwrap_or("1".into());
    let build = format!(
        "cargo build --release{}",
        if folder.has("Cargo.lock") {
            " --locked"
        } else {
            ""
        }
    );
    // Cargo builds dependencies alone only for a stand-in, which these would not fit.
    let has_own_targets = ["workspace", "lib", "bin", "bench", "test", "example"]
        .iter()
        .any(|table| !manifest[table].is_null());
    let mut steps = Vec::new();
    if folder.has("src/main.rs")
        && !has_own_targets
        && !folder.has("vendor")
        && !manifest.to_string().contains(r#""path":"#)
    {
        steps = copy_present(folder, ["Cargo.toml", "Cargo.lock", ".cargo"]);
        steps.push(format!(
            "RUN mkdir src && echo 'fn main() {{}}' >src/main.rs && {build}"
        ));
    }
    steps.extend([
        format!("COPY {SOURCE}"),
        // Without the touch, Cargo would take the stand-in for newer.
        format!("RUN touch -c src/main.rs && {build} && mkdir /out && find target/release -maxdepth 1 -type f -perm -100 -exec cp {{}} /out \\;"),
    ]);
    let names = [
        &manifest["package"]["default-run"],
        &manifest["bin"][0]["name"],
        &manifest["package"]["name"],
    ];
    let program = names
        .into_iter()
        .find_map(|name| shlex::try_quote(name.as_str()?).ok());
    Ok(Recipe {
        build: Some((format!("rust:{version}-bookworm"), steps)),
        // Debian, with OpenSSL and the public authorities.
        image: Some("buildpack-deps:bookworm-curl".into()),
        variables: "PATH=/app/target/release:$PATH",
        copies: vec![SOURCE.into(), "--from=build /out target/release".into()],
        command: program.map(|name| format!("target/release/{name}")),
        ignored: "target\n",
    })
}

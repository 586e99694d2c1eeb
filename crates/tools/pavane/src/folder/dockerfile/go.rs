//! Go. Each of the module's programs is built into `bin`.

use anyhow::Result;

use super::{Folder, Recipe, SOURCE, copy_present, fetch, stated};

pub fn recipe(folder: &Folder) -> Result<Recipe> {
    // The image has the newest patch, which go.mod's can't be above.
    let version = stated(folder, &[("go.mod", r"(?m)^go (1\.\d+)")])?.unwrap_or("1".into());
    let has_local_modules = folder.has("vendor") || folder.text("go.mod")?.contains("=> .");
    let mut steps = Vec::new();
    if !has_local_modules {
        steps = copy_present(folder, ["go.mod", "go.sum"]);
        steps.push(fetch("netrc", "go mod download"));
    }
    // The compiler's cache would only make the layer large.
    steps.extend([
        format!("COPY {SOURCE}"),
        "RUN CGO_ENABLED=0 go build -trimpath -o /out/ ./... && go clean -cache".into(),
    ]);
    let sources = folder.list(".");
    let sources = sources.iter().filter(|name| name.ends_with(".go"));
    let program = if stated(
        folder,
        &Vec::from_iter(sources.map(|name| (name.as_str(), r"(?m)^package (main)\b"))),
    )?
    .is_some()
    {
        stated(
            folder,
            &[(
                "go.mod",
                r"(?m)^module\s+(?:\S*?/)??([\w.-]+)(?:/v\d+)?\s*$",
            )],
        )?
    } else {
        <[String; 1]>::try_from(folder.list("cmd"))
            .ok()
            .map(|[only]| only)
    };
    Ok(Recipe {
        build: Some((format!("golang:{version}"), steps)),
        image: Some("alpine:3".into()),
        variables: "PATH=/app/bin:$PATH",
        copies: vec![SOURCE.into(), "--from=build /out bin".into()],
        command: program.and_then(|name| Some(format!("bin/{}", shlex::try_quote(&name).ok()?))),
        ignored: "bin\n",
    })
}
